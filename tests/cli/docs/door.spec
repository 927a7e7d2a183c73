system S { grace : Integer = 20s }
operation open
operation close
message alarm
message shut(at : Integer)
