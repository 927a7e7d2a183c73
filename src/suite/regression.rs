//! A sequence of calls as a `tests` block, which gives the same test again.

use sha2::{Digest, Sha256};

use crate::names::snake;
use crate::race::Race;
use crate::{describe_decisions, replayed};
use mbtgen_core::interpret::Call;
use mbtgen_core::model::Model;

/// The name and the text. The comment is one line.
///
/// A digest of the calls is added to the name. There is none for no calls, too many, or ones that no test may make.
pub fn block(
    model: &Model,
    name: &str,
    comment: &str,
    (calls, race): (&[Call], Option<&Race>),
) -> Option<(String, String)> {
    let steps = replayed(model, calls)
        .filter(|steps| (1..=mbtgen_core::limits::TEST_EVENTS).contains(&steps.len()))?;
    let has_picks = calls.iter().any(|call| !model[call.operation].picks.is_empty());
    let shapes = steps.iter().map(|(step, _)| match has_picks {
        true => {
            let decisions = describe_decisions(model, &step.decision_path);
            format!("{}{decisions:?}", model[step.call.operation].name)
        }
        false => step.event.clone(),
    });
    let digest = Sha256::digest(shapes.collect::<String>());
    let name = snake(&format!("{name} {:02x}{:02x}{:02x}", digest[0], digest[1], digest[2]));
    // Every pattern comes after the start.
    let unwritten = usize::from(model.live.start.is_some());
    let events = Vec::from_iter(steps.iter().skip(unwritten).map(|step| &*step.0.event));
    let race = race.map(|race| Race { start: race.start - unwritten, ..race.clone() });
    let then = " ;\n    ";
    let pattern = race.map_or_else(|| events.join(then), |race| race.pattern(&events, then));
    let block = format!(
        "-- {comment}\ntests {name} {{\n  pattern:\n    {pattern}\n  decompose: none\n}}\n"
    );
    Some((name, block))
}
