system S {}
operation request(id : Integer)
operation response(id : Integer)
operation alarm
operation start
operation issueKey
operation returnKey
operation connect
operation refusedByPeer
operation P
operation Q
