//! The task list that an agent keeps for itself.

use serde::{Deserialize, Serialize};

/// The most tasks that are kept.
const TASKS: usize = 200;
/// After this many prompts with no change to the list, the agent has left it behind.
const STALE_AFTER: u8 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum TaskStatus {
    Pending,
    Active,
    Done,
    Deleted,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Task {
    /// Empty for an agent that always sends the whole list.
    pub id: String,
    pub title: String,
    pub status: TaskStatus,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum TaskChange {
    Listed(Vec<Task>),
    Added(Task),
    Moved { id: String, to: TaskStatus },
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TaskList {
    tasks: Vec<Task>,
    prompts_since_change: u8,
}

/// How far the agent is through its list.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TaskProgress {
    pub done: usize,
    pub total: usize,
    /// The title of the task that is under way.
    pub current: Option<String>,
}

impl TaskList {
    pub fn apply(&mut self, change: TaskChange) {
        match change {
            TaskChange::Listed(tasks) => self.tasks = tasks,
            TaskChange::Added(task) => {
                if self.progress().is_none() {
                    self.tasks.clear();
                }
                self.tasks.push(task);
            }
            TaskChange::Moved { id, to } => {
                let Some(task) = self.tasks.iter_mut().rfind(|task| task.id == id) else { return };
                task.status = to;
            }
        }
        self.tasks.retain(|task| task.status != TaskStatus::Deleted);
        self.tasks.truncate(TASKS);
        self.prompts_since_change = 0;
    }

    /// A finished list belongs to the prompt before, so the next prompt ends it.
    pub fn on_prompt(&mut self) {
        if self.tasks.iter().all(|task| task.status == TaskStatus::Done) {
            *self = Self::default();
        } else {
            self.prompts_since_change = STALE_AFTER.min(self.prompts_since_change + 1);
        }
    }

    pub fn progress(&self) -> Option<TaskProgress> {
        let with = |status| self.tasks.iter().filter(move |task| task.status == status);
        (!self.tasks.is_empty() && self.prompts_since_change < STALE_AFTER).then(|| TaskProgress {
            done: with(TaskStatus::Done).count(),
            total: self.tasks.len(),
            current: with(TaskStatus::Active).next().map(|task| task.title.clone()),
        })
    }
}

impl TaskProgress {
    /// The number of the step that is under way or next, from 1. `None` once all are done.
    pub fn step(&self) -> Option<usize> {
        (self.done < self.total).then(|| self.done + 1)
    }

    pub fn describe(&self) -> String {
        match (self.step(), &self.current) {
            (None, _) => format!("{0} of {0} done", self.total),
            (Some(step), None) => format!("step {step} of {}", self.total),
            (Some(step), Some(title)) => format!("step {step} of {}: {title}", self.total),
        }
    }
}
