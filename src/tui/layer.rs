//! The stack of layers that make up the screen. Keys, the mouse and drawing all take its order from here.

use std::any::Any;
use std::collections::BTreeMap;

/// The layers from bottom to top. An open layer covers those before it, whichever was opened first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum UiLayer {
    /// The inbox and the sessions. This layer is always open.
    Sessions,
    History,
    Instructions,
    Page,
    /// A dialog takes the keyboard, but covers only the bottom of the screen.
    Dialog,
    /// The command palette or the theme picker, which floats over the screen.
    Palette,
}

/// The state that a layer owns while it is open.
pub trait LayerState: Any {
    const LAYER: UiLayer;
}

#[derive(Default)]
pub struct Layers(BTreeMap<UiLayer, Box<dyn Any>>);

impl Layers {
    pub fn top(&self) -> UiLayer {
        self.0.keys().next_back().copied().unwrap_or(UiLayer::Sessions)
    }

    /// The layer that fills the screen, which is the top one apart from a dialog and the palette.
    pub fn screen(&self) -> UiLayer {
        self.0.range(..UiLayer::Dialog).next_back().map_or(UiLayer::Sessions, |(layer, _)| *layer)
    }

    pub fn has(&self, layer: UiLayer) -> bool {
        self.0.contains_key(&layer)
    }

    pub fn get<T: LayerState>(&self) -> Option<&T> {
        self.0.get(&T::LAYER)?.downcast_ref()
    }

    pub fn get_mut<T: LayerState>(&mut self) -> Option<&mut T> {
        self.0.get_mut(&T::LAYER)?.downcast_mut()
    }

    /// Opens the layer, or replaces its state if it is open.
    pub fn open<T: LayerState>(&mut self, state: T) {
        self.0.insert(T::LAYER, Box::new(state));
    }

    pub fn close<T: LayerState>(&mut self) -> Option<T> {
        self.0.remove(&T::LAYER)?.downcast().ok().map(|state| *state)
    }
}
