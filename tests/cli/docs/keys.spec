system Store { data : Map(String, String) }
const MaxKey : Integer = 8
