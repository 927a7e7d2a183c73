-- Reals that the system picks, and a message that may or may not come.
system Sensor { last : Real = 0.0 }
message reading(value : Real)
message alarm
operation sample { post: choose v : Real where v >= 0.1 and v <= 0.7 in last = v and ^reading(v) and (^alarm() or true) }
query third : Real = last / 3
