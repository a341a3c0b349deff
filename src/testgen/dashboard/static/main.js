import { watchForms } from "./actions.js";
import { watchCharts } from "./charts.js";
import { follow } from "./live.js";
import { localiseTimes } from "./times.js";

localiseTimes(document);
watchForms();
watchCharts();
follow();
