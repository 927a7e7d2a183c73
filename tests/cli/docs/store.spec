system Store { data : Map(String, Value) }
