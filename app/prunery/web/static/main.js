// The pages' script. Whatever it changes, it changes through the public API.

import { complain } from "./actions.js";
import { $ } from "./dom.js";
import { show } from "./page.js";
import "./predict.js";
import "./requests.js";
import "./tree.js";
import "./tune.js";
import "./upload.js";

show().catch((error) => complain(error, $("main")));
