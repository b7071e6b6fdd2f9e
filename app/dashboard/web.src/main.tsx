import { render } from "preact";
import { App } from "./pages/App";
import { startRouting } from "./state/route";
import { startSession } from "./state/session";

// First, so that a key is gone from the address before anything else reads it.
startSession();
startRouting();
// A file dropped beside the drop zone would replace the page.
for (const event of ["dragover", "drop"]) addEventListener(event, (drag) => drag.preventDefault());
render(<App />, document.body);
