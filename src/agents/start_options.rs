//! How an agent is given the name, model and mode of a new session.

use anyhow::{Context, Result, bail};
use itertools::Itertools;

use super::flags::{Flag, partition_options};
use super::{Agent, vendor};
use crate::domain::new_session::{Choices, Mode};

/// An option is given by its first name in [`super::flags::CommandLine::options`].
pub struct StartOptions {
    /// The strictest mode comes first.
    pub modes: &'static [Mode],
    /// Every option that sets the mode. A chosen mode replaces those in the config.
    pub mode_options: &'static [&'static str],
    pub model_option: Option<&'static str>,
    /// Without one, the session is renamed once it has started.
    pub name_option: Option<&'static str>,
}

impl StartOptions {
    pub const NONE: Self = Self { modes: &[], mode_options: &[], model_option: None, name_option: None };
}

impl Agent {
    pub fn modes(self) -> &'static [Mode] {
        vendor(self).start_options().modes
    }

    pub fn mode(self, name: &str) -> Result<&'static Mode> {
        self.modes().iter().find(|mode| mode.name == name).with_context(|| {
            let known = self.modes().iter().map(|mode| mode.name).join(", ");
            let known = if known.is_empty() { "none".to_owned() } else { known };
            format!("{} has no mode \"{name}\"; it has {known}", self.product())
        })
    }

    /// The arguments for the choices, with the `configured` ones that no choice replaces.
    pub fn chosen_arguments(self, configured: &[String], choices: &Choices) -> Result<Vec<String>> {
        let options = vendor(self).start_options();
        let (mut replaced, mut chosen) = (Vec::new(), Vec::new());
        if let Some(mode) = &choices.mode {
            replaced.extend(options.mode_options);
            chosen.extend(self.mode(mode)?.arguments.iter().map(|word| (*word).to_owned()));
        }
        let model = choices.model.as_ref().map(|model| {
            let refusal = || format!("ostler cannot choose a model for {}", self.product());
            options.model_option.map(|option| (option, model.as_str())).with_context(refusal)
        });
        let name = options.name_option.zip(choices.name.as_ref().map(|name| name.as_str()));
        for (option, value) in model.transpose()?.into_iter().chain(name) {
            replaced.push(option);
            chosen
                .extend(Flag { name: option.to_owned(), values: vec![value.to_owned()] }.words(Clone::clone));
        }
        if let Some(word) = partition_options(self, &choices.flags, &replaced).0.first() {
            bail!("{word} conflicts with the chosen name, model or mode; give only one of them");
        }
        // The choices come first, because an option of the user's may take any number of values.
        Ok([chosen, partition_options(self, configured, &replaced).1, choices.flags.clone()].concat())
    }
}
