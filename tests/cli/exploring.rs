//! The explorer as a library, on systems with seeded faults. `generated-tests` has it on a correct one.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};

use mbtgen_explore::{Client, Data, Datum, Reply, Request, Sources, Spec, System};

const FILES: &str = "
system Files { sizes : Map(Integer, Integer) }
operation open : Integer {
  post: choose id : Integer where not sizes@pre->includesKey(id) in
    sizes = sizes@pre->including(id, 0) and result = id
}
operation write(id : Integer) {
  pre: sizes->includesKey(id)
  post: sizes = sizes@pre->including(id, sizes@pre->at(id) + 1)
}
operation close(id : Integer) : Integer {
  pre: sizes->includesKey(id)
  post: result = sizes@pre->at(id) and sizes = sizes@pre->excluding(id)
}
query count : Integer = sizes->size()
";

const NONE: u8 = 0;
/// The third write to a file is lost.
const LOSES: u8 = 1;
const PANICS: u8 = 2;
const HANGS: u8 = 3;
/// It counts no more than 40 files.
const SATURATES: u8 = 4;

#[derive(Default)]
struct Files<const FAULT: u8> {
    sizes: std::collections::BTreeMap<i64, i64>,
    opened: i64,
}

impl<const FAULT: u8> System for Files<FAULT> {
    fn perform(&mut self, mut request: Request<'_>) -> Result<Reply, Datum> {
        let result = match request.operation {
            "open" => {
                self.opened += 1;
                self.sizes.insert(1_000 + 7 * self.opened, 0);
                (1_000 + 7 * self.opened).into_datum()
            }
            "write" => {
                let size = self.sizes.get_mut(&request.argument()).ok_or(Datum::Null)?;
                match (FAULT, *size) {
                    (LOSES, 2) => {}
                    (PANICS, 1) => panic!("the disk is full"),
                    (HANGS, 1) => std::thread::sleep(std::time::Duration::from_secs(3_600)),
                    _ => *size += 1,
                }
                Datum::Null
            }
            "close" => self.sizes.remove(&request.argument()).ok_or(Datum::Null)?.into_datum(),
            _ if FAULT == SATURATES => (self.sizes.len().min(40) as i64).into_datum(),
            _ => (self.sizes.len() as i64).into_datum(),
        };
        Ok(Reply { result, messages: Vec::new() })
    }
}

fn sources(spec: &'static str) -> Sources {
    Sources {
        version: env!("CARGO_PKG_VERSION"),
        files: vec![("files.spec", spec)].leak(),
        hypotheses: None,
        settings: &[],
        seed: 0,
        starts: &[],
        ways: &[],
    }
}

fn leaked(sources: Sources) -> &'static Spec {
    Box::leak(Box::new(Spec::new(sources)))
}

fn files(hypotheses: Option<&'static str>, seed: u64) -> &'static Spec {
    let hypotheses = hypotheses.map(|text| ("files.hyp", text));
    leaked(Sources { hypotheses, seed, ..sources(FILES) })
}

/// There is none if the system passes.
fn report_of(work: impl FnOnce()) -> Option<String> {
    catch_unwind(AssertUnwindSafe(work)).err().map(|panic| *panic.downcast::<String>().unwrap())
}

fn explored<const FAULT: u8>(hypotheses: Option<&'static str>, seed: u64) -> Option<String> {
    report_of(|| files(hypotheses, seed).explore(Files::<FAULT>::default))
}

fn operations_in(report: &str) -> Vec<&str> {
    let steps = report.lines().skip(1).map_while(|line| line.trim_start().split_once(". "));
    steps.filter_map(|(_, step)| step.split(['(', ':']).next()).collect()
}

#[test]
fn a_correct_system_passes() {
    assert_eq!(explored::<NONE>(None, 0), None);
}

#[test]
fn a_failure_shrinks_across_picked_ids_at_each_seed() {
    for seed in 0..8 {
        let report = explored::<LOSES>(None, seed).unwrap();
        assert_eq!(
            operations_in(&report),
            ["open", "write", "write", "write", "close"],
            "{report}"
        );
        assert!(report.contains(&format!("MBTGEN_SEED={seed} repeats it")), "{report}");
    }
}

#[test]
fn a_seed_repeats_and_its_report_has_a_test_to_paste() {
    let report = explored::<LOSES>(None, 3).unwrap();
    assert_eq!(Some(&report), explored::<LOSES>(None, 3).as_ref());
    let (_, block) = report.split_once("add this to a .hyp file:").unwrap();
    let (block, _) = block.split_once("found at step").unwrap();
    let suite = crate::project::suite(FILES, block);
    assert_eq!(suite.shapes(), ["open write write write close"]);
}

#[test]
fn a_collection_grows_large_at_each_seed() {
    for seed in 0..5 {
        let report = explored::<SATURATES>(None, seed).unwrap();
        assert_eq!(operations_in(&report).len(), 42, "{report}");
    }
}

#[test]
fn a_panic_fails_with_its_message() {
    let report = explored::<PANICS>(None, 0).unwrap();
    assert_eq!(operations_in(&report), ["open", "write", "write"], "{report}");
    assert!(report.contains("the disk is full"), "{report}");
}

#[test]
fn a_hang_fails_with_the_steps_before_it() {
    let hypotheses = "oracle { timeout: 2s } tests all { pattern: any*  cover: one }";
    let report = explored::<HANGS>(Some(hypotheses), 0).unwrap();
    assert!(report.starts_with("the system hangs"), "{report}");
    assert_eq!(operations_in(&report).last(), Some(&"write"), "{report}");
}

#[test]
fn it_keeps_to_the_pattern() {
    let hypotheses = "tests others { pattern: (open ; close)*  cover: one }";
    assert_eq!(explored::<PANICS>(Some(hypotheses), 0), None);
}

#[test]
fn it_takes_each_branch_of_an_and() {
    let branches = "tests t { pattern: open ; (close and write ; write) }";
    assert!(explored::<PANICS>(Some(branches), 0).unwrap().contains("the disk is full"));
    let harmless = "tests t { pattern: open ; (close and write) }";
    assert_eq!(explored::<PANICS>(Some(harmless), 0), None);
}

#[test]
fn under_a_not_it_makes_only_the_calls_that_are_refused() {
    let refused = "tests t { pattern: open returns id ; write(id) ; not write }";
    assert_eq!(explored::<PANICS>(Some(refused), 0), None);
    let deviating = "tests t { pattern: open returns id ; write(id) ; not write refused }";
    assert!(explored::<PANICS>(Some(deviating), 0).unwrap().contains("the disk is full"));
}

/// It panics if its second argument is not the half of its first, or is large.
struct Echo(Option<i64>);

impl System for Echo {
    fn perform(&mut self, mut request: Request<'_>) -> Result<Reply, Datum> {
        let number: i64 = request.argument();
        let last = self.0.replace(number);
        assert!(last.is_none_or(|last| last == 2 * number + 1), "outside the pattern");
        assert!(last.is_none() || number < 40, "too large");
        Ok(Reply { result: Datum::Null, messages: Vec::new() })
    }
}

#[test]
fn an_argument_may_read_a_variable_of_a_later_event() {
    let spec = "system Echo {} operation put(n : 0..1000)";
    let explored = |hypotheses| {
        let spec = leaked(Sources { hypotheses: Some(("echo.hyp", hypotheses)), ..sources(spec) });
        report_of(|| spec.explore(|| Echo(None)))
    };
    assert_eq!(explored("tests t { pattern: put(2 * n + 1) ; put(n)  where: n < 40 }"), None);
    let report = explored("tests t { pattern: put(2 * n + 1) ; put(n) }").unwrap();
    assert!(report.contains("too large"), "{report}");
}

const SHOP: &str = "
system Shop { isOpen : Boolean = false }
operation knock : Boolean { post: (isOpen = true and result = true) or result = false }
operation pay { pre: isOpen }
";

struct Shop<const OPENS: bool>(bool);

impl<const OPENS: bool> System for Shop<OPENS> {
    fn perform(&mut self, request: Request<'_>) -> Result<Reply, Datum> {
        let result = match request.operation {
            "knock" => {
                self.0 = OPENS;
                OPENS.into_datum()
            }
            _ => self.0.then_some(Datum::Null).ok_or(Datum::Null)?,
        };
        Ok(Reply { result, messages: Vec::new() })
    }
}

/// The ways that generating solves for the spec, and the file that holds them.
fn ways_of(spec: &str) -> (&'static [&'static str], String) {
    let project = crate::project::Project::empty();
    project.write("s.spec", spec);
    project.mbtgen(&["--spec=s.spec", "--emit=explore", "--out=."]).exits(0);
    let file = project.read("s_explore.rs");
    let (_, ways) = file.clone().leak().split_once("ways: &[").unwrap();
    let (ways, _) = ways.split_once(']').unwrap();
    (Vec::from_iter(ways.split('"').skip(1).step_by(2)).leak(), file)
}

#[test]
fn a_system_that_never_accepts_an_operation_is_not_green() {
    let (ways, file) = ways_of(SHOP);
    assert!(!file.contains("not_judged"), "{file}");
    let spec = leaked(Sources { ways, ..sources(SHOP) });
    assert_eq!(report_of(|| spec.explore(|| Shop::<true>(false))), None);
    let report = report_of(|| spec.explore(|| Shop::<false>(false))).unwrap();
    assert!(report.starts_with("inconclusive: the system never accepted `pay`"), "{report}");
}

#[test]
fn what_it_may_be_unable_to_judge_is_an_ignored_test() {
    let spec = "system Die { face : Integer = 0 }
        operation roll { post: choose n : Integer where n > 0 in face = n }
        query look : Integer = face
        assertion positive: never look returns 0 ; roll ; [face = 0]";
    let (_, file) = ways_of(spec);
    assert!(file.contains("after roll, exploring cannot tell a wrong answer"), "{file}");
    assert!(file.contains("exploring may be unable to judge `positive`"), "{file}");
    assert_eq!(file.matches("#[ignore").count(), 2);
}

#[test]
fn any_bytes_are_calls_and_some_find_the_fault() {
    let (spec, mut rng) = (files(None, 0), fastrand::Rng::with_seed(0));
    let mut failures = 0;
    for length in 0..2_000 {
        let bytes = Vec::from_iter((0..length % 200).map(|_| rng.u8(..) >> rng.u8(..8)));
        spec.fuzz(Files::<NONE>::default, &bytes);
        failures +=
            usize::from(report_of(|| spec.fuzz(Files::<PANICS>::default, &bytes)).is_some());
    }
    assert!(failures > 0);
}

/// Its `open` takes long between finding a free id and using it.
#[derive(Clone, Default)]
struct SharedFiles<const LOCKS: bool>(Arc<Mutex<Files<NONE>>>);

impl<const LOCKS: bool> System for SharedFiles<LOCKS> {
    fn perform(&mut self, request: Request<'_>) -> Result<Reply, Datum> {
        let opened = self.0.lock().unwrap().opened;
        if request.operation == "open" {
            std::thread::sleep(std::time::Duration::from_micros(100));
        }
        let mut files = self.0.lock().unwrap();
        if !LOCKS && request.operation == "open" {
            files.opened = opened;
        }
        files.perform(request)
    }

    fn together(&mut self, clients: Vec<Client>) -> Result<(), &'static str> {
        let gate = &std::sync::Barrier::new(clients.len());
        std::thread::scope(|scope| {
            for client in clients {
                let mut own = self.clone();
                scope.spawn(move || {
                    gate.wait();
                    client(&mut own);
                });
            }
        });
        Ok(())
    }
}

#[test]
fn clients_that_call_at_once_find_an_id_that_is_given_twice() {
    assert_eq!(report_of(|| files(None, 0).explore_races(SharedFiles::<true>::default)), None);
    let report = report_of(|| files(None, 0).explore_races(SharedFiles::<false>::default)).unwrap();
    assert!(report.contains("<- no order explains this"), "{report}");
    let report = report_of(|| files(None, 0).explore_races(Files::<NONE>::default));
    assert_eq!(report.as_deref(), Some("the system cannot make calls at once"));
}
