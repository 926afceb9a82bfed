//! Changes to skills and new principles, for one-shot commands.

use std::path::{Path, absolute};

use anyhow::Result;

use super::instructions::InstructionsRunner;
use crate::engine::instructions::upkeep;
use crate::protocol::upkeep::{Change, ChangePreview, SkillAction};

impl InstructionsRunner {
    pub fn plan_skill_change(&self, path: &Path, action: SkillAction) -> Result<ChangePreview> {
        upkeep::plan(&self.cx, &absolute(".")?, &Change::Skill { path: absolute(path)?, action })
    }

    pub fn plan_principle(&self, file: &Path, heading: &str, text: &str) -> Result<ChangePreview> {
        upkeep::plan_principle(&self.cx, &absolute(file)?, heading, text)
    }
}
