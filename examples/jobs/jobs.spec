-- A queue whose worker runs each job in the background, and keeps the jobs through a crash.
system Jobs { stage : Map(Id, Stage)  total : Integer = 0 }

type Id = 1..3
enum Stage { queued, done, cancelled }

refusal taken
refusal missing
refusal tooLate

operation submit(id : Id) {
  pre: not stage->includesKey(id) else taken
  post: stage = stage@pre->including(id, Stage::queued)
}

operation cancel(id : Id) {
  pre: stage->includesKey(id) else missing
  pre: stage->at(id) = Stage::queued else tooLate
  post: stage = stage@pre->including(id, Stage::cancelled)
}

internal finish(id : Id) {
  within: 300ms
  pre: stage->getOrElse(id, Stage::done) = Stage::queued
  post: stage = stage@pre->including(id, Stage::done) and total += id
}

query status(id : Id) : Stage {
  pre: stage->includesKey(id) else missing
  post: result = stage->at(id)
}

-- Each job adds its id, once.
query sum : Integer = total

operation crash
