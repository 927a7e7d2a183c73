//! How to write what Rust, or the parts of OCL that specs lack, write otherwise.

use mbtgen_core::lexer::Token;

pub const FOR_RESULTS: &str = "return the value alone, and name each error: declare `refusal notFound`, \
    and write `pre: condition else notFound`";

/// For the type that a name with `<` starts.
pub fn generic_type(name: &str) -> Option<&'static str> {
    Some(match name {
        "Result" => FOR_RESULTS,
        "Option" | "Optional" => "write `T[0..1]`",
        "Vec" | "VecDeque" | "List" | "Array" | "Sequence" => "write `Sequence(T)`, or `Bytes`",
        "HashSet" | "BTreeSet" | "Set" => "write `Set(T)`",
        "HashMap" | "BTreeMap" | "Map" => "write `Map(K, V)`",
        "Box" | "Rc" | "Arc" => "write the type alone",
        _ => return None,
    })
}

/// For a name in an expression that the spec does not declare.
pub fn value(name: &str) -> Option<&'static str> {
    Some(match name {
        "None" | "nil" | "undefined" | "Undefined" => "write `null`",
        "Some" => "write the value alone: an optional is a value or `null`",
        "Ok" | "Err" => FOR_RESULTS,
        "this" => "write `self`",
        "match" => MATCH,
        _ => return None,
    })
}

const FUNCTION: &str = "write a function: `def name(x : Class) : Type = …`";
const MATCH: &str = "write `if v.is(Enum::variant) then … elsif … else … endif`";

/// For the token at which parsing has failed, and the one before it.
pub fn our_form(
    before: Option<&Token>,
    found: Option<&Token>,
    expected: &[String],
) -> Option<&'static str> {
    use Token::{Fixed, Name};
    let wants = |text: &str| expected.iter().any(|each| each == text);
    let wants_type = wants("a type");
    Some(match (before, found?) {
        (Some(Name(name)), Fixed("<" | "(")) => return generic_type(name),
        (Some(Name(_)), Fixed(")" | ",")) if expected == ["`:`"] => {
            "each parameter and each field has a name and a type: `name : Type`"
        }
        (_, Fixed("&")) if wants_type => "write the type without `&`, such as `String` or `Bytes`",
        (_, Fixed("[")) if wants_type => "write `Sequence(T)`, or `Bytes`",
        (_, Fixed("&")) => "write `and`, or for bits `a.bitAnd(b)`",
        (_, Fixed("|")) => "write `or`, or for bits `a.bitOr(b)`",
        (Some(Fixed("^")), Token::Integer(_) | Fixed("(")) => "for bits, write `a.bitXor(b)`",
        (Some(Fixed("<")), Fixed("<")) => "write `a.shiftLeft(n)`",
        (Some(Fixed(">")), Fixed(">")) => "write `a.shiftRight(n)`",
        (Some(Fixed("]")), Fixed("[")) => NESTED_OPTIONAL,
        (Some(Name(_)), Fixed("[")) => "for an element, write `xs->at(i)`, which counts from 1",
        (Some(Name(_)), Fixed("?")) => "an optional type is written `T[0..1]`",
        (_, Fixed("->")) if wants("`:`") => "a result's type follows a colon: `name(…) : Type`",
        (Some(Name(word)), _) if &**word == "match" => MATCH,
        (_, Name(word)) => match &**word {
            "as" => "numbers need no cast; for an object, write `.oclAsType(Class)`",
            "associationclass" | "associationClass" => {
                "declare a `class` for the link, and an `association` from it to each end"
            }
            "def" if wants("`inv`") => FUNCTION,
            "derive" | "derived" => FUNCTION,

            "init" => "give the attribute a default: `name : Type = value`",
            "inv" => "write `context Class inv name: …`, or `invariant name: …`",
            "struct" => "write `type Name = Tuple(field : Type, …)`, or a `class`",
            "fn" => "write `operation name(…) : Type`, or `def` for a function",
            _ => return None,
        },
        _ => return None,
    })
}

pub const NESTED_OPTIONAL: &str = "an optional of an optional has only one `null`: declare an enum with \
    a payload, as in `enum Entry { missing, present(value : Integer[0..1]) }`";
