//! Checks the reasons for refusals: their declarations, and `pre: condition else reason`.

use super::post::gate;
use super::types::Type;
use super::{Checker, enter, names};
use crate::syntax::ast::{self, Clause, Declaration};
use mbtgen_core::diagnostic::Diagnostic;
use mbtgen_core::model::{
    DecisionKind, Expr, ExprKind, Gate, Ground, Message, MessageId, Post, Send, Wording, build,
};

impl Checker<'_> {
    pub(super) fn declare_reasons(&mut self, declarations: &[Declaration]) {
        for declaration in declarations {
            let Declaration::Refusal { name, .. } = declaration else { continue };
            let id = MessageId(self.model.messages.len());
            if let Err(error) = enter(&mut self.declared.reasons, name, id) {
                self.report(*error);
            }
            let ast::Ident { text: name, span } = name.clone();
            self.model.messages.push(Message {
                name,
                span,
                is_reason: true,
                parameters: Vec::new(),
            });
        }
    }

    pub(super) fn resolve_reasons(&mut self, declarations: &[Declaration]) {
        let written = declarations.iter().filter_map(|declaration| match declaration {
            Declaration::Refusal { parameters, .. } => Some(parameters),
            _ => None,
        });
        for (id, parameters) in self.model.reason_ids().zip(written) {
            self.model[id].parameters = self.value_parameters(parameters);
        }
    }

    pub fn reason_named(&mut self, name: &ast::Ident) -> Option<MessageId> {
        if let Some((reason, _)) = self.declared.reasons.get(&name.text) {
            return Some(*reason);
        }
        let error = Diagnostic::error(name.span, format!("there is no refusal `{}`", name.text))
            .help(format!("declare it in the spec: `refusal {}`", name.text))
            .suggest(&name.text, names(&self.declared.reasons));
        self.report_unknown(name, error);
        None
    }

    /// A `pre` with a reason is a decision of its own. Neighbours without one are one decision together.
    pub(super) fn precondition(&mut self, written: &ast::Operation) -> (Option<Gate>, Vec<Ground>) {
        let clauses = Vec::from_iter(written.clauses.iter().filter_map(|clause| match clause {
            Clause::Pre(condition, reason) => Some((condition, reason.as_ref())),
            _ => None,
        }));
        let (mut decisions, mut grounds) = (Vec::new(), Vec::new());
        for group in clauses.chunk_by(|a, b| a.1.is_none() && b.1.is_none()) {
            let decision = self.pre_decision(&Vec::from_iter(group.iter().map(|each| each.0)));
            let condition = match &decision.kind {
                ExprKind::Decision(_, condition) => (**condition).clone(),
                _ => decision.clone(),
            };
            let reason = group[0].1.map(|reason| self.giving(reason));
            grounds.push(Ground { is_unmet: condition.negated(), reason });
            decisions.push(decision);
        }
        if grounds.iter().all(|ground| ground.reason.is_none()) {
            grounds.clear();
        }
        (build::all(decisions).map(|condition| gate(condition, "this `pre`")), grounds)
    }

    fn pre_decision(&mut self, clauses: &[&ast::Expr]) -> Expr {
        let (condition, wording) = self.deciding(|checker| match clauses {
            [only] => (checker.expecting(only, &Type::Boolean), checker.wording_of(only)),
            _ => {
                let texts = clauses.iter().map(|clause| format!("({})", checker.text_of(clause)));
                let written = Vec::from_iter(texts).join(" and ");
                let all = build::all(clauses.iter().map(|clause| checker.operand(clause)));
                let wording = Wording { denied: format!("not ({written})"), written };
                (all.expect("a group has a clause"), wording)
            }
        });
        self.decision(DecisionKind::Pre, wording, condition)
    }

    fn giving(&mut self, reason: &ast::Call) -> Post {
        let Some(message) = self.reason_named(&reason.name) else { return Post::NOTHING };
        let given = reason.arguments.as_deref().unwrap_or_default();
        let mut posts = Vec::new();
        let parameters = self.model[message].parameters.clone();
        let arguments = self.sent_arguments(&reason.name, &parameters, given, &mut posts);
        posts.push(Post::Send(Send { receiver: None, message, arguments, span: reason.name.span }));
        Post::Sequence(posts)
    }
}
