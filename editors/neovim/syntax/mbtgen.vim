if exists("b:current_syntax") | finish | endif

syntax keyword mbtgenKeyword if then elsif else endif let in choose where new delete
syntax keyword mbtgenKeyword and or xor not implies div mod self sender result
syntax keyword mbtgenConstant true false null invalid
syntax keyword mbtgenType Boolean Integer Real String Set OrderedSet Bag Sequence Map Tuple
" These are keywords only before a name or a brace.
syntax match mbtgenStructure /\v[.>]@1<!<(system|class|actor|enum|type|association|const|def|effect|message|refusal|context|external|signal|channel|operation|query|internal|invariant|property|assertion|statechart|states?|region|final|history|place|method|objects|import|tests|pattern|oracle)\ze\s+[[:alpha:]_{'"]/
syntax match mbtgenKeyword /\v[.>]@1<!<(on|after|always|step|from|for|extends|with|returns|refused|except)>|\@pre/
syntax match mbtgenLabel /\v<(use\s+)?\l+\ze::@!/
syntax match mbtgenNumber /\v<0x\x+>|<\d+(\.\d+)?([eE][+-]?\d+)?(ms|min|[shd])?>/
syntax region mbtgenString start=/'/ skip=/\\./ end=/'/
syntax region mbtgenString start=/"/ skip=/\\./ end=/"/
syntax match mbtgenComment /--.*/ contains=@Spell
syntax region mbtgenComment start=+/\*+ end=+\*/+ contains=@Spell

for s:group in ["Keyword", "Constant", "Type", "Structure", "Label", "Number", "String", "Comment"]
  execute "highlight default link mbtgen" .. s:group s:group
endfor

let b:current_syntax = "mbtgen"
