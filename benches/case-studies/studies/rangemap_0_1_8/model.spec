-- rangemap's RangeMap. A range holds its start and not its end.

system RangeMap {
  -- In the order of their keys.
  entries : Sequence(Entry)
}

type Entry = Tuple(start : Integer, end : Integer, value : Integer)
type Gap = Tuple(start : Integer, end : Integer)

invariant Coalesced: Sequence{2..entries->size()}->forAll(i |
  let a = entries->at(i - 1) in let b = entries->at(i) in
  a.end < b.start or (a.end = b.start and a.value <> b.value))

-- What is left of the entries below a key, and from a key on.
def below(key : Integer) : Sequence(Entry) =
  entries->select(e | e.start < key)->collect(e | Tuple{start = e.start, end = e.end.min(key), value = e.value})
def above(key : Integer) : Sequence(Entry) =
  entries->select(e | e.end > key)->collect(e | Tuple{start = e.start.max(key), end = e.end, value = e.value})

def covering(key : Integer) : Entry[0..1] =
  let found = entries->select(e | e.start <= key and key < e.end) in
  if found->isEmpty() then null else found->first() endif

operation insert(start : Integer, end : Integer, value : Integer) {
  aliases:
    joined = entries->select(e | e.value = value and e.start <= end and start <= e.end),
    low = joined->collect(e | e.start)->including(start)->min(),
    high = joined->collect(e | e.end)->including(end)->max(),
    updated = below(low)->append(Tuple{start = low, end = high, value = value})->union(above(high))
  assume: start < end
  post: entries = updated
}

operation remove(start : Integer, end : Integer) {
  aliases: updated = below(start)->union(above(end))
  assume: start < end
  post: entries = updated
}

query get(key : Integer) : Integer[0..1] = if covering(key) = null then null else covering(key).value endif
query getKeyValue(key : Integer) : Entry[0..1] = covering(key)
query containsKey(key : Integer) : Boolean = covering(key) <> null
query iter : Sequence(Entry) = entries

query gaps(start : Integer, end : Integer) : Sequence(Gap) {
  aliases:
    inside = entries->select(e | e.start < end and start < e.end),
    starts = inside->collect(e | e.end)->prepend(start),
    ends = inside->collect(e | e.start)->append(end)
  assume: start < end
  post: result = Sequence{1..starts->size()}
    ->collect(i | Tuple{start = starts->at(i), end = ends->at(i)})
    ->select(gap | gap.start < gap.end)
}
