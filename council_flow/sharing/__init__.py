"""Taking councils from another repository: `add` copies and pins them, and `update` moves the pin."""

from council_flow.sharing.pins import Effect as Effect
from council_flow.sharing.pins import PinChange as PinChange
from council_flow.sharing.pins import add as add
from council_flow.sharing.pins import update as update
