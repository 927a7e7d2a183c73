-- A translation store as maps of maps (project, locale, key), with fallback to English, copying and progress.
system Translations { projects : Map(String, Map(Locale, Map(String, String))) }
enum Locale { en, de, fr, ja }
const MaxProjects : Integer = 5
const NoTexts : Map(String, String) = Map{}
message complete(locale : Locale)
def texts(p : String, l : Locale) : Map(String, String) = projects->at(p)->getOrElse(l, NoTexts)
def has(p : String, l : Locale) : Boolean = projects->includesKey(p) and projects->at(p)->includesKey(l)
effect save(p : String, l : Locale, m : Map(String, String)) =
  projects = projects@pre->including(p, projects@pre->at(p)->including(l, m))
invariant EnglishFirst: projects->forAll(p <- locales | locales->includesKey(Locale::en))

operation createProject(p : String) {
  pre: p <> '' and not projects->includesKey(p) and projects->size() < MaxProjects
  post: projects = projects@pre->including(p, Map{Locale::en <- NoTexts})
}
operation fork(p : String, copy : String) {
  pre: projects->includesKey(p) and copy <> '' and not projects->includesKey(copy) and projects->size() < MaxProjects
  post: projects = projects@pre->including(copy, projects@pre->at(p))
}
operation addLocale(p : String, l : Locale) {
  pre: projects->includesKey(p) and not has(p, l)
  post: save(p, l, NoTexts)
}
operation dropLocale(p : String, l : Locale) {
  pre: has(p, l) and l <> Locale::en
  post: projects = projects@pre->including(p, projects@pre->at(p)->excluding(l))
}
operation put(p : String, l : Locale, key : String, text : String) {
  aliases: old = texts(p, l), english = texts(p, Locale::en)
  pre: has(p, l) and key.matches('[a-z]+([.][a-z]+)*') and text <> ''
  pre: l = Locale::en or english->includesKey(key)
  post: save(p, l, old->including(key, text)) and
    (if l <> Locale::en and not old->includesKey(key) and old->size() + 1 = english->size() then ^complete(l) endif)
}
operation erase(p : String, l : Locale, key : String) {
  aliases: old = texts(p, l)
  pre: has(p, l) and old->includesKey(key)
  pre: l <> Locale::en or projects->at(p)->forAll(other <- m | other = Locale::en or not m->includesKey(key))
  post: save(p, l, old->excluding(key))
}
query lookUp(p : String, l : Locale, key : String) : String {
  pre: projects->includesKey(p)
  post: result = texts(p, l)->getOrElse(key, texts(p, Locale::en)->getOrElse(key, key))
}
query missing(p : String, l : Locale) : Set(String) {
  pre: has(p, l)
  post: result = texts(p, Locale::en)->keys()->reject(k | texts(p, l)->includesKey(k))
}
