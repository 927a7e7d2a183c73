//! Random well-typed OCL, from a grammar with one table of forms for each type.

use fastrand::Rng;

/// The letter that stands for each type in a form, and the type.
pub const TYPES: [(char, &str); 10] = [
    ('I', "Integer"),
    ('R', "Real"),
    ('B', "Boolean"),
    ('S', "String"),
    ('E', "Colour"),
    ('Q', "Sequence(Integer)"),
    ('U', "Set(Integer)"),
    ('G', "Bag(Integer)"),
    ('O', "OrderedSet(Integer)"),
    ('M', "Map(Integer, Integer)"),
];

/// What the forms use.
pub const PRELUDE: &str = "
enum Colour { red, green, blue }
def clamp(n : Integer) : Integer = if n < 0 then 0 elsif n > 3 then 3 else n endif
def triangle(n : Integer) : Integer = if n <= 0 or n > 4 then 0 else n + triangle(n - 1) endif
";

pub struct Grammar {
    pub rng: Rng,
    /// The expressions that stand for inputs and for the state, by type.
    pub atoms: Vec<(char, String)>,
    pub uses_strings: bool,
    binders: usize,
}

/// `$I` is an Integer, `$C` any collection, and `$x` a new variable that the rest may use.
#[rustfmt::skip]
fn forms(ty: char) -> &'static [&'static str] {
    match ty {
        'I' => &[
            "($I + $I)", "($I - $I)", "($I * $I)", "($I div $I)", "($I mod $I)", "(-$I)",
            "$I.abs()", "$I.max($I)", "$I.min($I)", "$R.floor()", "$R.round()", "clamp($I)",
            "triangle($I)", "$C->size()", "$C->sum()", "$C->count($I)", "$C->max()", "$C->min()",
            "$Q->at($I)", "$Q->first()", "$O->last()", "$Q->indexOf($I)", "$C->any($x | $B)",
            "$M->at($I)", "$M->getOrElse($I, $I)", "$M->size()", "$S.size()", "$S.indexOf($S)",
            "$S.toInteger()", "$C->iterate($x; sum : Integer = 1 | sum * 2 + $I)",
            "Tuple{a = $I, b = $B}.a", "($I + (let $x = 2 in $I))",
        ],
        'R' => &["($R + $R)", "($R - $I)", "($R * 1.5)", "($I / $I)", "($R / 4)", "$R.abs()", "$R.max($R)"],
        'B' => &[
            "($I < $I)", "($I <= $I)", "($I > $I)", "($I >= $I)", "($I = $I)", "($I <> $I)",
            "($R < $R)", "($R = $I)", "($E = $E)", "($B = $B)", "(not $B)", "($B and $B)",
            "($B or $B)", "($B xor $B)", "($B implies $B)", "$I.oclIsUndefined()",
            "$I.oclIsInvalid()", "$B.isDefined()", "($Q = $Q)", "($U = $U)", "($G = $G)",
            "($M = $M)", "($O <> $O)", "$C->includes($I)", "$C->includesAll($C)",
            "$C->excludesAll($C)", "$C->isEmpty()", "$C->exists($x | $B)", "$C->forAll($x | $B)",
            "$C->one($x | $B)", "$C->isUnique($x | $I)", "$M->includesKey($I)", "($S = $S)",
            "($S < $S)", "$S.startsWith($S)", "$S.endsWith($S)", "$S.matches('[a-c]+|-?\\\\d*')",
            "$S.matches('(?s).é?\\\\\\\\.*')",
        ],
        'S' => &["($S + $S)", "$S.substring($I, $I)", "$S.at($I)", "$I.toString()", "$E.toString()", "$B.toString()"],
        'Q' => &[
            "Sequence{$I, $I}", "Sequence{clamp($I)..clamp($I)}", "$Q->append($I)", "$Q->prepend($I)",
            "$Q->insertAt($I, $I)", "$Q->excludingAt($I)", "$Q->subSequence($I, $I)", "$Q->reverse()",
            "$Q->tail()", "$Q->take($I)", "$Q->drop($I)", "$Q->union($Q)", "$Q->excluding($I)",
            "$Q->select($x | $B)", "$Q->collect($x | $I)", "$Q->collect($x | $Q)",
            "$Q->sortedBy($x | $I)", "$C->asSequence()",
        ],
        'U' => &[
            "Set{$I, $I}", "$U->including($I)", "$U->excluding($I)", "$U->union($U)",
            "$U->intersection($U)", "($U - $U)", "$U->symmetricDifference($U)", "$U->reject($x | $B)",
            "$C->asSet()", "$M->keys()", "$U->closure($x | Set{clamp($I)})",
        ],
        'G' => &[
            "Bag{$I, $I}", "$G->including($I)", "$G->excluding($I)", "$G->union($G)",
            "$G->intersection($G)", "$U->collect($x | $I)", "$C->asBag()", "$M->values()",
        ],
        'O' => &[
            "OrderedSet{$I, $I}", "$O->append($I)", "$O->prepend($I)", "$O->insertAt($I, $I)",
            "$O->reverse()", "$O->take($I)", "$C->asOrderedSet()", "$U->sortedBy($x | $I)",
        ],
        'M' => &["Map{$I <- $I, $I <- $I}", "$M->including($I, $I)", "$M->excluding($I)", "$M->select($x | $B)"],
        _ => &[],
    }
}

#[rustfmt::skip]
fn literals(ty: char) -> &'static [&'static str] {
    match ty {
        'I' => &["0", "1", "2", "3", "(-1)", "(-4)", "7"],
        'R' => &["0.5", "(-1.5)", "2.0", "0.25"],
        'B' => &["true", "false"],
        'S' => &["''", "'a'", "'ab'", "'12'", "'-3'", "'é\\\\u{41}'", "'aé\\\\'", "'\\n\"😀'"],
        'E' => &["Colour::red", "Colour::green", "Colour::blue"],
        'Q' => &["Sequence{1}->tail()", "Sequence{2}", "Sequence{3, 1, 3}", "Sequence{0, 2}"],
        'U' => &["Set{1}->excluding(1)", "Set{1}", "Set{2, 0}", "Set{3, 1, 2}"],
        'G' => &["Bag{1}->excluding(1)", "Bag{1, 1}", "Bag{2, 0, 2}"],
        'O' => &["OrderedSet{1}->tail()", "OrderedSet{3, 1}", "OrderedSet{0, 1, 2}"],
        _ => &["Map{1 <- 1}->excluding(1)", "Map{1 <- 2}", "Map{2 <- 0, 0 <- 3}"],
    }
}

impl Grammar {
    pub fn new(seed: u64) -> Self {
        Self { rng: Rng::with_seed(seed), atoms: Vec::new(), uses_strings: true, binders: 0 }
    }

    pub fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.rng.usize(..options.len())].clone()
    }

    pub fn literal(&mut self, ty: char) -> &'static str {
        self.pick(literals(ty))
    }

    pub fn expression(&mut self, ty: char, depth: usize) -> String {
        let ty = if ty == 'C' { self.pick(&['Q', 'U', 'G', 'O']) } else { ty };
        let mut forms: Vec<_> = forms(ty).iter().map(|form| form.to_string()).collect();
        forms.retain(|form| self.uses_strings || !form.contains("$S"));
        forms.push(format!("(if $B then ${ty} else ${ty} endif)"));
        if depth > 0 && self.rng.u8(..6) > 0 {
            let form = self.pick(&forms);
            return self.fill(&form, depth - 1);
        }
        let atoms: Vec<_> = self.atoms.iter().filter(|atom| atom.0 == ty).cloned().collect();
        if atoms.is_empty() || self.rng.u8(..4) == 0 {
            self.literal(ty).to_owned()
        } else {
            self.pick(&atoms).1
        }
    }

    /// Replaces the placeholders of a form with expressions of at most this depth.
    pub fn fill(&mut self, form: &str, depth: usize) -> String {
        let (outer, mut pieces) = (self.atoms.len(), form.split('$'));
        let mut text = pieces.next().unwrap().to_owned();
        for piece in pieces {
            let (ty, rest) = piece.split_at(1);
            text += &if ty == "x" {
                self.binders += 1;
                let name = format!("x{}", self.binders);
                self.atoms.extend(std::iter::repeat_n(('I', name.clone()), 4));
                name
            } else {
                self.expression(ty.chars().next().unwrap(), depth)
            };
            text += rest;
        }
        self.atoms.truncate(outer);
        text
    }
}
