//! Key actions for a session's fresh reviews.

use crate::config::keys::Action;
use crate::domain::identity::{Agent, SessionKey};
use crate::domain::inbox::decision::Kind;
use crate::domain::prose::headline;
use crate::domain::review::Subject;
use crate::domain::review::fresh::finding::Finding;
use crate::domain::review::fresh::until_clean::USUAL_LIMIT;
use crate::domain::review::fresh::{FreshReviews, FreshRound};
use crate::protocol::Command;
use crate::protocol::review::{ReviewCommand, ReviewOptions};
use crate::tui::app::App;
use crate::tui::detail::state::{Goal, View};
use crate::tui::dialog::state::Choice;
use crate::tui::layer::UiLayer;
use crate::tui::widgets::document::Link;

fn choice(label: String, session: &SessionKey, command: ReviewCommand) -> Choice {
    Choice::issuing((label, vec![Command::Review { session: session.clone(), command }]))
}

impl App {
    fn fresh_reviews(&self) -> Option<&FreshReviews> {
        self.selected()?.progress.as_ref()?.fresh.as_deref()
    }

    fn round_with_findings(&self) -> Option<&FreshRound> {
        self.fresh_reviews()?.standing().filter(|round| !round.findings.is_empty())
    }

    /// The findings on the line or passage under the cursor.
    fn findings_at_cursor(&self) -> Vec<&Finding> {
        let document =
            self.document_on_screen().filter(|_| self.is_reading_document() && !self.is_in_file_list());
        let stop = document.and_then(|document| document.stops.get(self.pane.stop));
        let all = self.round_with_findings().into_iter().flat_map(|round| &round.findings);
        all.filter(|finding| stop.is_some_and(|stop| stop.findings.contains(&finding.id))).collect()
    }

    pub(crate) fn review_action_label(&self, action: Action) -> Option<&'static str> {
        if !matches!(action, Action::Review | Action::Overrule | Action::NextFinding | Action::SendComments) {
            return None;
        }
        let session = self.selected().filter(|_| !self.layers.has(UiLayer::History))?;
        session.progress.as_ref()?;
        Some(match action {
            Action::Review if self.fresh_reviews().is_some_and(FreshReviews::is_active) => "cancel review",
            Action::Review => "review",
            Action::SendComments => {
                self.round_with_findings()?.has_findings_to_send().then_some("send findings")?
            }
            Action::NextFinding => self.round_with_findings().map(|_| "finding")?,
            _ => match self.findings_at_cursor()[..] {
                [finding] if finding.overruling.is_some() => "keep",
                _ => self.round_with_findings().map(|_| "overrule")?,
            },
        })
    }

    /// Whether the view shows findings that have not been sent, so that their keys belong in the key bar.
    pub(crate) fn shows_open_findings(&self) -> bool {
        self.round_with_findings().is_some_and(|round| {
            let card = self.card().map(|card| card.decision.kind());
            round.sent.is_none()
                && match (self.view(), round.of) {
                    (Some(View::Decision), of) => {
                        card == Some(Kind::Review) || (card, of) == (Some(Kind::Plan), Subject::Plan)
                    }
                    (view, Subject::Plan) => view == Some(View::Plan),
                    (view, Subject::Code) => view == Some(View::Changes),
                }
        })
    }

    pub(crate) fn act_on_review(&mut self, action: Action) -> Option<()> {
        let session = self.selected()?.key.clone();
        match action {
            Action::Review => {
                match self.fresh_reviews().filter(|own| own.is_active()).and_then(FreshReviews::describe) {
                    Some(doing) => self.open_menu(
                        &doing,
                        vec![choice("Cancel the review".to_owned(), &session, ReviewCommand::Cancel)],
                    ),
                    None => self.offer_reviews(self.selected()?.progress.as_ref()?.review_subject())?,
                }
            }
            Action::SendComments => {
                let command = ReviewCommand::Send(self.round_with_findings()?.id);
                self.issue(Command::Review { session, command });
            }
            Action::NextFinding => self.go_to_next_finding()?,
            _ => {
                let here = self.findings_at_cursor();
                let mut findings: Vec<Finding> = match here[..] {
                    [] => self.round_with_findings()?.findings.clone(),
                    _ => here.into_iter().cloned().collect(),
                };
                if findings.len() == 1 {
                    self.rule_on(session, findings.pop()?);
                    return Some(());
                }
                let choice = |finding: Finding| {
                    let verb = if finding.overruling.is_some() { "Keep" } else { "Overrule" };
                    let (label, session) =
                        (format!("{verb}: {}", headline(&finding.describe())), session.clone());
                    Choice::new(label, move |app| app.rule_on(session, finding))
                };
                self.open_menu("Which finding?", findings.into_iter().map(choice).collect());
            }
        }
        Some(())
    }

    /// The author's own kind comes first, so that Enter never sends the code to another vendor.
    fn offer_reviews(&mut self, of: Subject) -> Option<()> {
        let session = self.selected()?;
        let author = session.key.home.agent;
        let mut agents: Vec<Agent> = Agent::ALL.into_iter().filter(|agent| agent.can_review()).collect();
        let homes = self.homes_on(session.key.machine());
        agents.retain(|agent| *agent == author || homes.iter().any(|home| home.agent == *agent));
        agents.sort_by_key(|agent| *agent != author);
        let offer = |agent: Agent, until_clean: Option<u8>| {
            let how =
                until_clean.map_or("once".to_owned(), |limit| format!("until clean, at most {limit} rounds"));
            let vendor = if agent == author { "" } else { " (sends your code to another vendor)" };
            let options = ReviewOptions { of: Some(of), agent: Some(agent), until_clean };
            choice(format!("{}, {how}{vendor}", agent.product()), &session.key, ReviewCommand::Start(options))
        };
        let mut choices: Vec<Choice> = agents
            .into_iter()
            .flat_map(|agent| [offer(agent, None), offer(agent, Some(USUAL_LIMIT))])
            .collect();
        let other = if of == Subject::Code { Subject::Plan } else { Subject::Code };
        if other == Subject::Code
            || session.progress.as_ref()?.plans.len() > session.progress.as_ref()?.first_plan
        {
            choices.push(Choice::new(format!("Review the {} instead", other.name()), move |app| {
                app.offer_reviews(other)
            }));
        }
        let title = format!("Have a fresh agent review the {} of {}", of.name(), session.place.project());
        self.open_menu(&title, choices);
        Some(())
    }

    fn rule_on(&mut self, session: SessionKey, finding: Finding) {
        if finding.overruling.is_some() {
            return self.issue(Command::Review { session, command: ReviewCommand::Keep(finding.id) });
        }
        let title =
            format!("Overrule finding {}, and tell later reviewers why, if you like", finding.id.number);
        self.ask(&title, "", move |app, because| {
            let command = ReviewCommand::Overrule { finding: finding.id, because: because.to_owned() };
            app.issue(Command::Review { session: session.clone(), command });
            Ok(())
        });
    }

    /// Goes to the finding after the one under the cursor, beside its line or passage.
    fn go_to_next_finding(&mut self) -> Option<()> {
        let (round, here) = (self.round_with_findings()?, self.findings_at_cursor());
        let after = here.first().map_or(0, |finding| finding.id.number);
        let later =
            round.findings.iter().find(|finding| finding.id.number > after && !here.contains(finding));
        let finding = later.or(round.findings.first())?.clone();
        match (round.of, finding.path) {
            (Subject::Code, Some(path)) => {
                self.follow_link(Link::File(path, Some((finding.line.unwrap_or(1), false))))
            }
            (Subject::Code, None) => self.follow_link(Link::Summary),
            (Subject::Plan, _) => {
                self.pane.choose(View::Plan);
                self.focus_text();
            }
        }
        self.pane.goal = Some(Goal::Finding(finding.id));
        Some(())
    }
}
