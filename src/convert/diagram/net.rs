//! A net as boxes, nodes and arrows.

use super::Drawer;
use mbtgen_core::model::{ArcKind, Caller, ClassId, spelled};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    Place,
    Method,
    Operation,
}

pub struct Node {
    pub id: String,
    pub shape: Shape,
    pub lines: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Line {
    Moves,
    Tests,
    Calls,
}

pub struct Arrow {
    pub ends: [String; 2],
    pub line: Line,
    pub label: String,
}

impl Drawer<'_> {
    /// The classes that have a net, each with its places and methods.
    pub(super) fn net_boxes(&self) -> Vec<(&str, Vec<Node>)> {
        let model = self.model;
        let net = &self.model.net;
        let boxes = model.classes.iter().zip((0..).map(ClassId)).map(|(class, owner)| {
            let places = net.places.iter().filter(|(id, _)| model[*id].owner == owner);
            let places = places.map(|(id, marking)| {
                let token =
                    model[*id].domain.parts().into_iter().map(|part| model.show_domain(part));
                let name = format!("{} : {}", spelled(&model[*id].name), String::from_iter(token));
                let lines = [name].into_iter().chain(marking.map(|span| self.text(span))).collect();
                Node { id: format!("p{}", id.0), shape: Shape::Place, lines }
            });
            let methods =
                net.methods.iter().enumerate().filter(|(_, method)| method.owner == owner);
            let methods = methods.map(|(number, method)| {
                let name = format!("{}({})", spelled(&method.name), method.parameters.join(", "));
                let guards = method.guards.iter().map(|guard| format!("[{}]", self.text(*guard)));
                let syncs = method.syncs.iter().map(|sync| self.text(*sync));
                let lines = [name].into_iter().chain(syncs).chain(guards).collect();
                Node { id: id_of(Caller::Method(number)), shape: Shape::Method, lines }
            });
            (&*class.name, Vec::from_iter(places.chain(methods)))
        });
        boxes.filter(|(_, nodes)| !nodes.is_empty()).collect()
    }

    pub(super) fn net_operations(&self) -> Vec<Node> {
        let nodes = self.model.net.contexts.iter().map(|(id, syncs)| {
            let operation = &self.model[*id];
            let parameters =
                Vec::from_iter(operation.parameters.iter().map(|parameter| &*parameter.name));
            let name = format!("{}({})", spelled(&operation.name), parameters.join(", "));
            let whole = |sync: &_| mbtgen_core::lexer::one_line(self.sources.text(*sync));
            let lines = [name].into_iter().chain(syncs.iter().map(whole)).collect();
            Node { id: id_of(Caller::Operation(*id)), shape: Shape::Operation, lines }
        });
        nodes.collect()
    }

    pub(super) fn net_arrows(&self) -> Vec<Arrow> {
        let net = &self.model.net;
        let arcs = net.methods.iter().enumerate().flat_map(|(number, method)| {
            method.arcs.iter().map(move |(kind, place, token)| {
                let (place, method) = (format!("p{}", place.0), id_of(Caller::Method(number)));
                let (ends, line) = match kind {
                    ArcKind::Take => ([place, method], Line::Moves),
                    ArcKind::Test => ([place, method], Line::Tests),
                    ArcKind::Put => ([method, place], Line::Moves),
                };
                Arrow { ends, line, label: self.text(*token) }
            })
        });
        let calls = net.calls.iter().map(|(caller, method)| Arrow {
            ends: [*caller, Caller::Method(*method)].map(id_of),
            line: Line::Calls,
            label: String::new(),
        });
        arcs.chain(calls).collect()
    }
}

fn id_of(caller: Caller) -> String {
    match caller {
        Caller::Operation(id) => format!("o{}", id.0),
        Caller::Method(number) => format!("m{number}"),
    }
}
