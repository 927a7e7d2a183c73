//! Each `<send>` with a delay, as a timer.
//!
//! In SCXML such an event comes whatever state the chart is in by then. So it is an `after` of the state that sends it
//! only if leaving that state is the end of it. Any other gets a small chart of its own, and a list of its deadlines.

use indexmap::IndexMap;
use roxmltree::NodeId;

use super::document::{Document, Element, attribute, children, is_inside, tag};
use super::events::{Events, stays_inside};
use crate::import::Imported;
use crate::import::names::spelled;

const UNITS: [(&str, u64); 5] =
    [("d", 86_400_000), ("h", 3_600_000), ("min", 60_000), ("s", 1_000), ("ms", 1)];

pub struct Delays<'a>(pub IndexMap<NodeId, Delayed<'a>>);

pub struct Delayed<'a> {
    pub send: Element<'a>,
    /// As a spec writes it.
    pub delay: String,
    /// The attribute that lists its deadlines. It has none if it is an `after` of its state.
    pub deadlines: Option<String>,
}

impl<'a> Delays<'a> {
    pub fn of(document: &Document<'a>, events: &Events) -> Imported<Self> {
        let mut all = IndexMap::new();
        for send in document.all("send") {
            let Some(delay) = delay(document, send)? else { continue };
            if attribute(send, "target") == Some("#_internal") {
                return Err(document
                    .error(send, "has a delay, which SCXML forbids for `#_internal`")
                    .into());
            }
            if attribute(send, "namelist").is_some() || children(send).next().is_some() {
                return Err(document
                    .error(send, "has both a delay and data, which cannot be translated")
                    .into());
            }
            let is_after = ends_with_its_state(document, events, send)?;
            let deadlines = (!is_after).then(|| format!("_due{}", all.len() + 1));
            all.insert(send.id(), Delayed { send, delay, deadlines });
        }
        Ok(Self(all))
    }

    pub fn note(&self) -> Option<String> {
        let note = "SCXML does not say which of two delayed events that are due at once comes first. The spec allows each order.";
        (self.0.len() > 1).then(|| note.to_owned())
    }

    /// The lists of deadlines of the sends that have this id, or else of all.
    pub fn lists(&self, id: Option<&str>) -> impl Iterator<Item = &str> {
        let named =
            self.0.values().filter(move |each| id.is_none() || attribute(each.send, "id") == id);
        named.filter_map(|each| each.deadlines.as_deref())
    }

    /// The charts that send each event when its time has come.
    pub fn charts(&self, events: &Events) -> Vec<Vec<String>> {
        let chart = |Delayed { send, delay, deadlines }: &Delayed<'_>| {
            let list = deadlines.as_ref()?;
            let event = match stays_inside(*send) {
                true => events.signal_of(*send)?,
                false => attribute(*send, "event")?.to_owned(),
            };
            Some(vec![
                format!("-- Sends its event {delay} after each `<send>`, in whatever state."),
                format!("statechart Timer{list} {{"),
                format!("  state Idle {{ always [{list}->notEmpty()] -> Waiting }}"),
                "  state Waiting {".to_owned(),
                format!("    after ({list}->first() - now) -> Idle / {list}@pre->includes(now)"),
                format!("      implies (^{} and {list} = {list}@pre->tail())", spelled(&event)),
                "  }\n}".to_owned(),
            ])
        };
        self.0.values().filter_map(chart).collect()
    }
}

/// There is none if it is 0.
fn delay(document: &Document<'_>, send: Element<'_>) -> Imported<Option<String>> {
    let literal = |text: &'_ str| {
        ['\'', '"']
            .into_iter()
            .find_map(|quote| Some(text.strip_prefix(quote)?.strip_suffix(quote)?.to_owned()))
    };
    let computed = attribute(send, "delayexpr").map(|text| literal(text).unwrap_or_default());
    let Some(written) = attribute(send, "delay").map(str::to_owned).or(computed) else {
        return Ok(None);
    };
    let milliseconds = milliseconds(&written).ok_or_else(|| {
        let problem = match written.parse::<f64>() {
            Ok(_) => "has a delay without a unit",
            Err(_) => "has a delay that is no constant number of whole milliseconds",
        };
        document.error(send, problem).help("write it as `delay=\"1.5s\"` or `delay=\"250ms\"`")
    })?;
    let unit = UNITS.into_iter().find(|unit| milliseconds > 0 && milliseconds % unit.1 == 0);
    Ok(unit.map(|(name, size)| format!("{}{name}", milliseconds / size)))
}

fn milliseconds(written: &str) -> Option<u64> {
    let (number, unit) = written.split_at(written.find(|c: char| c.is_ascii_alphabetic())?);
    let size = UNITS.into_iter().find(|each| each.0 == if unit == "m" { "min" } else { unit })?.1;
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let scaled = format!("{whole}{fraction}").parse::<u64>().ok()?.checked_mul(size)?;
    let divisor = 10u64.checked_pow(fraction.len().try_into().ok()?)?;
    (scaled % divisor == 0).then_some(scaled / divisor)
}

/// Whether it is sent on entering a state, and can do nothing once that has been left.
fn ends_with_its_state(
    document: &Document<'_>,
    events: &Events,
    send: Element<'_>,
) -> Imported<bool> {
    let owner = |element: Element<'_>, block| {
        element
            .parent_element()
            .filter(|parent| tag(*parent) == block)
            .and_then(|block| block.parent_element())
            .map(|state| state.id())
    };
    let Some(state) = send
        .ancestors()
        .nth(2)
        .filter(|state| owner(send, "onentry").is_some() && tag(*state) != "final")
    else {
        return Ok(false);
    };
    let id = attribute(send, "id");
    let cancels = Vec::from_iter(
        document.all("cancel").filter(|cancel| id.is_some() && attribute(*cancel, "sendid") == id),
    );
    if !cancels.is_empty() {
        return Ok(cancels.iter().all(|cancel| owner(*cancel, "onexit") == Some(state.id())));
    }
    // Otherwise the state must never be entered again, and nothing outside it may take the event.
    let signal = events
        .signal_of(send)
        .filter(|_| stays_inside(send) && state.parent_element() == Some(document.root));
    let Some(signal) = signal.filter(|signal| !events.is_relayed(signal)) else { return Ok(false) };
    for transition in document.all("transition") {
        let is_own = is_inside(transition, state);
        let targets = document.states_in(transition, "target")?;
        // A transition leaves all below the nearest state around it and its targets that is no `<parallel>`.
        let holds_all = |outer: &Element<'_>| {
            tag(*outer) != "parallel" && targets.iter().all(|target| is_inside(*target, *outer))
        };
        let domain = transition.ancestors().skip(2).find(holds_all);
        let stays = domain.is_some_and(|domain| domain == state || is_inside(domain, state));
        let enters = |target: &Element<'_>| *target == state || is_inside(*target, state) && !stays;
        if targets.iter().any(enters) || !is_own && events.triggers(transition).contains(&&*signal)
        {
            return Ok(false);
        }
    }
    Ok(true)
}
