//! Refuses the transitions to a history that SCXML's algorithm gives no sound meaning.
//!
//! It leaves only the states below the one that holds both the source and what the history leads to. But
//! it enters all states below the history's parent, even those that it has not left. A statechart leaves
//! those too, which comes to the same unless something notices their exit.

use rustc_hash::FxHashSet;

use super::document::{
    Document, Element, attribute, children, children_named, is_inside, substates, tag,
};
use crate::import::Imported;

/// `tested` are the states that some `In` names.
pub fn require_plain_returns(document: &Document<'_>, tested: &FxHashSet<&str>) -> Imported<()> {
    for transition in document.all("transition") {
        let targets = document.states_in(transition, "target")?;
        let Some(source) = transition.parent_element() else { continue };
        if matches!(tag(source), "history" | "initial")
            || targets.iter().all(|target| tag(*target) != "history")
        {
            continue;
        }
        let is_internal = attribute(transition, "type") == Some("internal");
        let mut may_stay_active = false;
        for state in source.ancestors().skip(usize::from(!is_internal)) {
            if tag(state) != "parallel" {
                if targets.iter().all(|target| is_inside(*target, state)) {
                    break;
                }
                may_stay_active |= may_all_lead_into(document, &targets, state)?;
            }
            if may_stay_active && is_exit_noticed(document, state, tested) {
                let name = document.name(state);
                let problem = format!(
                    "leads to a history that may enter `{name}` without leaving it, which cannot be translated"
                );
                let help = "move the transition to the state that has the history";
                return Err(document.error(transition, &problem).help(help).into());
            }
        }
    }
    Ok(())
}

/// Whether all that the targets stand for may lie inside the state.
fn may_all_lead_into<'a>(
    document: &Document<'a>,
    targets: &[Element<'a>],
    state: Element<'a>,
) -> Imported<bool> {
    for target in targets.iter().copied().filter(|target| !is_inside(*target, state)) {
        let parent = target.parent_element().unwrap_or(target);
        if tag(target) != "history" || !is_inside(state, parent) {
            return Ok(false);
        }
        let mut between = state.ancestors().take_while(|each| !is_inside(parent, *each));
        let has_other_regions =
            between.any(|each| tag(each) == "parallel" && substates(each).count() > 1);
        if attribute(target, "type") == Some("deep") && !has_other_regions {
            continue;
        }
        let Some(default) = children(target).next() else { return Ok(false) };
        let mut defaults = document.states_in(default, "target")?;
        // One beside it is an error of the spec, and might lead back here.
        defaults.retain(|each| tag(*each) != "history" || each.parent_element() != Some(parent));
        if !may_all_lead_into(document, &defaults, state)? {
            return Ok(false);
        }
    }
    Ok(true)
}

fn is_exit_noticed<'a>(
    document: &Document<'a>,
    state: Element<'a>,
    tested: &FxHashSet<&str>,
) -> bool {
    let mut exits = children_named(state, "onexit").flat_map(children);
    tag(state) == "parallel"
        || exits.any(|each| tag(each) != "log")
        || children_named(state, "history").next().is_some()
        || tested.contains(document.name(state))
}
