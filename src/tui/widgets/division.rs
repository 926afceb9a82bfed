//! How the screen is divided between a list and the view of its selected item.

/// The steps by which the user has given the list more room. A negative number favours the view.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Division(i8);

const STEPS: i8 = 3;

impl Division {
    /// Returns whether there was room to move.
    pub fn shift(&mut self, steps: i8) -> bool {
        let earlier = self.0;
        self.0 = (self.0 + steps).clamp(-STEPS, STEPS);
        self.0 != earlier
    }

    /// The list's share, which the steps move from `usual` towards `least` or `most`.
    pub fn share(self, usual: u16, least: u16, most: u16) -> u16 {
        let most = most.max(least);
        let usual = usual.clamp(least, most);
        let part = |whole: u16| whole / STEPS as u16 * u16::from(self.0.unsigned_abs());
        match self.0 {
            STEPS => most,
            0.. => usual + part(most - usual),
            step if step == -STEPS => least,
            _ => usual - part(usual - least),
        }
    }
}
