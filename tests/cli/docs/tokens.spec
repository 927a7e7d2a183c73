system S { items : Set(Integer) = Set{1, 2} }
type Token = String where self.size() = 8
class Session { token : Token }
