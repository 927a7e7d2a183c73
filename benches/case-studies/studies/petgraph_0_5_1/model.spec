-- petgraph's DiGraphMap. It has loops and no parallel edges, and its iterators promise no order.

system DiGraphMap {
  vertices : Set(Integer)
  arcs : Set(Edge)
}

enum Direction { outgoing, incoming }
type Edge = Tuple(source : Integer, target : Integer, weight : Integer)
type Graph = Tuple(nodes : Bag(Integer), edges : Bag(Edge))

invariant EndsAreNodes: arcs->forAll(e | vertices->includes(e.source) and vertices->includes(e.target))

def linked(a : Integer, b : Integer) : Boolean = arcs->exists(e | e.source = a and e.target = b)
def weightOf(a : Integer, b : Integer) : Integer[0..1] =
  if linked(a, b) then arcs->any(e | e.source = a and e.target = b).weight else null endif
def without(all : Set(Edge), a : Integer, b : Integer) : Set(Edge) = all->reject(e | e.source = a and e.target = b)
def with(all : Set(Edge), edge : Edge) : Set(Edge) = without(all, edge.source, edge.target)->including(edge)
def withAll(all : Set(Edge), list : Sequence(Edge)) : Set(Edge) = list->iterate(e; sum : Set(Edge) = all | with(sum, e))
def ends(list : Sequence(Edge)) : Set(Integer) = list->collect(e | e.source)->union(list->collect(e | e.target))->asSet()
def successors(a : Integer) : Bag(Integer) = arcs->select(e | e.source = a)->collect(e | e.target)
def predecessors(a : Integer) : Bag(Integer) = arcs->select(e | e.target = a)->collect(e | e.source)

operation addNode(node : Integer) : Integer { post: vertices->includes(node) and result = node }
operation removeNode(node : Integer) : Boolean {
  post:
    result = vertices@pre->includes(node) and vertices->excludes(node)
    and arcs = arcs@pre->reject(e | e.source = node or e.target = node)
}
operation addEdge(a : Integer, b : Integer, weight : Integer) : Integer[0..1] {
  aliases: old = weightOf(a, b), updated = with(arcs, Tuple{source = a, target = b, weight = weight})
  post: result = old and arcs = updated and vertices = vertices@pre->including(a)->including(b)
}
operation removeEdge(a : Integer, b : Integer) : Integer[0..1] {
  aliases: old = weightOf(a, b)
  post: result = old and arcs = without(arcs@pre, a, b)
}
-- Writes through the reference, and returns what it held.
operation edgeWeightMut(a : Integer, b : Integer, weight : Integer) : Integer[0..1] {
  aliases: old = weightOf(a, b), updated = with(arcs, Tuple{source = a, target = b, weight = weight})
  post: result = old and (old <> null implies arcs = updated)
}
-- Gives each edge this weight.
operation allEdgesMut(weight : Integer) {
  post: arcs = arcs@pre->collect(e | Tuple{source = e.source, target = e.target, weight = weight})->asSet()
}
operation extend(list : Sequence(Edge)) { post: vertices = vertices@pre->union(ends(list)) and arcs = withAll(arcs@pre, list) }
operation fromEdges(list : Sequence(Edge)) { post: vertices = ends(list) and arcs = withAll(Set{}, list) }
operation clear { post: vertices = Set{} and arcs = Set{} }
-- The graph is replaced by its clone.
operation cloneSelf

query nodeCount : Integer = vertices->size()
query edgeCount : Integer = arcs->size()
query containsNode(node : Integer) : Boolean = vertices->includes(node)
query containsEdge(a : Integer, b : Integer) : Boolean = linked(a, b)
query edgeWeight(a : Integer, b : Integer) : Integer[0..1] = weightOf(a, b)
query nodes : Set(Integer) = vertices
query neighbors(node : Integer) : Bag(Integer) = successors(node)
query neighborsDirected(node : Integer, direction : Direction) : Bag(Integer) =
  if direction = Direction::outgoing then successors(node) else predecessors(node) endif
query edges(node : Integer) : Set(Edge) = arcs->select(e | e.source = node)
query allEdges : Set(Edge) = arcs
-- Of a clone.
query intoGraph : Graph = Tuple{nodes = vertices->asBag(), edges = arcs->asBag()}
