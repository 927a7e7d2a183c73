//! OCL's standard library, mostly written in OCL over the model's primitives.
//!
//! In a definition the receiver is `self` and the arguments are `a` and `b`. The first entry that
//! suits a call is taken.

use super::library::Body::{self, Converted, Native, Retagged, Special, Text};
use super::library::{Gives, On, Takes};
use mbtgen_core::model::{Kind, Primitive as P};

pub type Function = (&'static str, On, &'static [Takes], Body);

const fn convert(kind: Kind) -> Body {
    Native(P::Convert(kind), Gives::Collection(kind))
}

/// For definitions alone.
#[rustfmt::skip]
pub static PRIVATE: &[Function] = &[
    ("head", On::Collection, &[], Native(P::First, Gives::Element)),
    ("slice", On::Ordered, &[Takes::Integer, Takes::Integer], Native(P::Slice, Gives::Receiver)),
    ("join", On::Collection, &[Takes::Elements], Native(P::Join, Gives::Collection(Kind::Sequence))),
    ("entries", On::Map, &[], Native(P::Retag(Kind::Sequence), Gives::Collection(Kind::Sequence))),
    ("powerOfTwo", On::Integer, &[], Native(P::PowerOfTwo, Gives::Integer)),
    ("precedes", On::Ordered, &[Takes::AnyCollection], Text("let i = self->firstDifference(a) in if i = 0 then self->size() < a->size() else self->at(i) < a->at(i) endif")),
    ("follows", On::Ordered, &[Takes::AnyCollection], Text("a < self")),
    ("firstDifference", On::Ordered, &[Takes::AnyCollection], Text("self->iterate(x; so = Tuple{seen = 0, found = 0} | Tuple{seen = so.seen + 1, found = if so.found = 0 and so.seen < a->size() and x <> a->at(so.seen + 1) then so.seen + 1 else so.found endif}).found")),
    ("distinct", On::Collection, &[], Native(P::Retag(Kind::Set), Gives::Collection(Kind::Set))),
];

#[rustfmt::skip]
pub static PUBLIC: &[Function] = &[
    ("oclIsUndefined", On::Anything, &[], Native(P::IsUndefined, Gives::Boolean)),
    ("oclIsInvalid", On::Anything, &[], Native(P::IsInvalid, Gives::Boolean)),
    ("isDefined", On::Anything, &[], Special),
    ("isUndefined", On::Anything, &[], Native(P::IsUndefined, Gives::Boolean)),
    ("oclAsSet", On::Anything, &[], Text("Set{self}->select(x | x <> null)")),
    ("oclIsKindOf", On::Anything, &[Takes::Type], Special),
    ("oclIsTypeOf", On::Anything, &[Takes::Type], Special),
    ("oclAsType", On::Anything, &[Takes::Type], Special),
    ("toString", On::Integer, &[], Native(P::ShowInteger, Gives::String)),
    ("toString", On::Number, &[], Native(P::ShowReal, Gives::String)),
    ("toString", On::String, &[], Text("self + ''")),
    ("toString", On::Boolean, &[], Text("if self then 'true' else 'false' endif")),
    ("toString", On::Enum, &[], Special),

    ("abs", On::Number, &[], Text("if self < 0 then -self else self endif")),
    ("floor", On::Number, &[], Native(P::Floor, Gives::Integer)),
    ("round", On::Number, &[], Text("(self + 0.5).floor()")),
    ("max", On::Number, &[Takes::Number], Text("if self >= a then self else a endif")),
    ("min", On::Number, &[Takes::Number], Text("if self <= a then self else a endif")),
    ("div", On::Integer, &[Takes::Integer], Native(P::Quotient, Gives::Integer)),
    ("mod", On::Integer, &[Takes::Integer], Native(P::Remainder, Gives::Integer)),
    ("bitAnd", On::Integer, &[Takes::Integer], Native(P::BitAnd, Gives::Integer)),
    ("bitOr", On::Integer, &[Takes::Integer], Text("self + a - self.bitAnd(a)")),
    ("bitXor", On::Integer, &[Takes::Integer], Text("self + a - 2 * self.bitAnd(a)")),
    ("shiftLeft", On::Integer, &[Takes::Integer], Text("if self < 0 then self.bitAnd(0) else self * a.powerOfTwo() endif")),
    ("shiftRight", On::Integer, &[Takes::Integer], Text("if self < 0 then self.bitAnd(0) else self.div(a.powerOfTwo()) endif")),

    ("size", On::String, &[], Native(P::Length, Gives::Integer)),
    ("concat", On::String, &[Takes::String], Native(P::Concat, Gives::String)),
    ("substring", On::String, &[Takes::Integer, Takes::Integer], Native(P::Substring, Gives::String)),
    ("at", On::String, &[Takes::Integer], Text("self.substring(a, a)")),
    ("indexOf", On::String, &[Takes::String], Native(P::Find, Gives::Integer)),
    ("startsWith", On::String, &[Takes::String], Native(P::StartsWith, Gives::Boolean)),
    ("endsWith", On::String, &[Takes::String], Native(P::EndsWith, Gives::Boolean)),
    ("matches", On::String, &[Takes::String], Special),
    ("toInteger", On::String, &[], Native(P::ToInteger, Gives::Integer)),
    ("toReal", On::String, &[], Native(P::ToReal, Gives::Real)),
    ("toBoolean", On::String, &[], Text("self + '' = 'true'")),
    ("toUpperCase", On::String, &[], Native(P::ToUpperCase, Gives::String)),
    ("toLowerCase", On::String, &[], Native(P::ToLowerCase, Gives::String)),
    ("equalsIgnoreCase", On::String, &[Takes::String], Text("self.toUpperCase() = a.toUpperCase()")),
    ("characters", On::String, &[], Native(P::Characters, Gives::Strings)),
    ("toBytes", On::String, &[], Native(P::Utf8, Gives::Integers)),

    ("size", On::CollectionOrMap, &[], Native(P::Size, Gives::Integer)),
    ("isEmpty", On::CollectionOrMap, &[], Native(P::IsEmpty, Gives::Boolean)),
    ("notEmpty", On::CollectionOrMap, &[], Text("not self->isEmpty()")),
    ("includes", On::Collection, &[Takes::Sought], Text("self->exists(x | x = a)")),
    ("excludes", On::Collection, &[Takes::Sought], Text("not self->includes(a)")),
    ("count", On::Collection, &[Takes::Sought], Text("self->select(x | x = a)->size()")),
    ("includesAll", On::Collection, &[Takes::AllSought], Text("a->forAll(x | self->includes(x))")),
    ("excludesAll", On::Collection, &[Takes::AllSought], Text("a->forAll(x | self->excludes(x))")),
    ("sum", On::Numbers, &[], Native(P::Sum, Gives::Element)),
    ("max", On::Numbers, &[], Text("self->iterate(x; m = self->head() | m.max(x))")),
    ("min", On::Numbers, &[], Text("self->iterate(x; m = self->head() | m.min(x))")),
    ("product", On::Collection, &[Takes::AnyCollection], Text("self->collect(x | a->collect(y | Tuple{first = x, second = y}))->asSet()")),
    ("asSet", On::Collection, &[], convert(Kind::Set)),
    ("asOrderedSet", On::Collection, &[], convert(Kind::OrderedSet)),
    ("asBag", On::Collection, &[], convert(Kind::Bag)),
    ("asSequence", On::Collection, &[], convert(Kind::Sequence)),
    ("flatten", On::Collection, &[], Special),
    ("selectByKind", On::Collection, &[Takes::Type], Special),
    ("selectByType", On::Collection, &[Takes::Type], Special),
    ("including", On::Unique, &[Takes::Element], Retagged("self->join(Sequence{a}->select(x | self->excludes(x)))")),
    ("including", On::Collection, &[Takes::Element], Retagged("self->join(Sequence{a})")),
    ("excluding", On::Collection, &[Takes::Sought], Text("self->reject(x | x = a)")),
    ("includingAll", On::Collection, &[Takes::Elements], Converted("self->join(a)")),
    ("excludingAll", On::Collection, &[Takes::AllSought], Text("self->select(x | a->excludes(x))")),
    ("union", On::Unique, &[Takes::UniqueElements], Retagged("self->join(a->excludingAll(self))")),
    ("union", On::Ordered, &[Takes::Elements], Text("self->join(a)")),
    ("union", On::Collection, &[Takes::Elements], Text("self->join(a)->asBag()")),
    ("intersection", On::Unique, &[Takes::AllSought], Text("self->select(x | a->includes(x))")),
    ("intersection", On::Collection, &[Takes::UniqueElements], Text("self->asSet()->intersection(a)")),
    ("intersection", On::Collection, &[Takes::AllSought], Text("self->iterate(x; kept = self->select(false) | if kept->count(x) < a->count(x) then kept->including(x) else kept endif)")),
    ("symmetricDifference", On::Unique, &[Takes::UniqueElements], Retagged("self->excludingAll(a)->join(a->excludingAll(self))")),

    ("at", On::Ordered, &[Takes::Integer], Native(P::At, Gives::Element)),
    ("first", On::Ordered, &[], Native(P::First, Gives::Element)),
    ("last", On::Ordered, &[], Text("self->reverse()->first()")),
    ("reverse", On::Ordered, &[], Native(P::Reverse, Gives::Receiver)),
    ("indexOf", On::Ordered, &[Takes::Sought], Text("if self->excludes(a) then invalid else self->reverse()->iterate(x; found = 0 | if x = a then 1 else found + 1 endif) endif")),
    ("append", On::OrderedSet, &[Takes::Element], Retagged("self->excluding(a)->join(Sequence{a})")),
    ("append", On::Ordered, &[Takes::Element], Text("self->join(Sequence{a})")),
    ("prepend", On::OrderedSet, &[Takes::Element], Retagged("Sequence{a}->join(self->excluding(a))")),
    ("prepend", On::Ordered, &[Takes::Element], Text("Sequence{a}->join(self)")),
    ("insertAt", On::OrderedSet, &[Takes::Integer, Takes::Element], Retagged("if a < 1 or a > self->size() + 1 then invalid else self->excluding(b)->take(a - 1)->join(Sequence{b})->join(self->excluding(b)->drop(a - 1)) endif")),
    ("insertAt", On::Ordered, &[Takes::Integer, Takes::Element], Converted("if a < 1 or a > self->size() + 1 then invalid else self->take(a - 1)->join(Sequence{b})->join(self->drop(a - 1)) endif")),
    ("excludingAt", On::Ordered, &[Takes::Integer], Retagged("if a < 1 or a > self->size() then invalid else self->take(a - 1)->join(self->drop(a)) endif")),
    ("subSequence", On::Ordered, &[Takes::Integer, Takes::Integer], Text("if a < 1 or b < a or b > self->size() then invalid else self->slice(a, b) endif")),
    ("subOrderedSet", On::OrderedSet, &[Takes::Integer, Takes::Integer], Text("self->subSequence(a, b)")),
    ("tail", On::Ordered, &[], Text("self->drop(1)")),
    ("take", On::Ordered, &[Takes::Integer], Text("self->slice(1, a)")),
    ("drop", On::Ordered, &[Takes::Integer], Text("self->slice(a + 1, self->size())")),

    ("at", On::Map, &[Takes::SoughtKey], Text("self->entries()->any(e | e.key = a).value")),
    ("includesKey", On::Map, &[Takes::SoughtKey], Text("self->entries()->exists(e | e.key = a)")),
    ("getOrElse", On::Map, &[Takes::SoughtKey, Takes::MapValue], Text("if self->includesKey(a) then self->at(a) else b endif")),
    ("keys", On::Map, &[], Text("self->entries()->collectNested(e | e.key)->distinct()")),
    ("values", On::Map, &[], Text("self->entries()->collectNested(e | e.value)->asBag()")),
    ("excluding", On::Map, &[Takes::SoughtKey], Text("self->reject(k | k = a)")),
    ("including", On::Map, &[Takes::Key, Takes::MapValue], Retagged("self->entries()->collect(e | Tuple{key = e.key, value = if e.key = a then b else e.value endif})->join(Sequence{Tuple{key = a, value = b}}->reject(e | self->includesKey(a)))")),
];
