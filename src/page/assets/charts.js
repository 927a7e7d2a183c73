// The statecharts, coloured by what the tests do in them.

import { coverage, testsByMark } from "./data.js";
import { badge, html, markLink, paged, placeLink, prose, row, section, table } from "./dom.js";
import { drawChart, isHistory, statusOfTransition } from "./drawing.js";

/** @typedef {import("./data.js").Transition} Transition */

export function chartsView() {
  return html(
    "div",
    {},
    coverage.charts.map((chart) => {
      const states = chart.states.slice(1).filter((state) => !isHistory(state));
      const [entered, fired] = [states, chart.transitions].map(
        (all) => `${all.filter((own) => testsByMark[own.mark].length).length} of ${all.length}`,
      );
      /** @param {Transition} own */
      const listed = (own) => {
        const why =
          own.goal === null || testsByMark[own.mark].length ? null : coverage.goals[own.goal].why;
        return row([
          badge(statusOfTransition(own)),
          [html("code", {}, own.title), html("div", { class: "note" }, prose(why ?? ""))],
          markLink(own.mark),
          placeLink(own.at),
        ]);
      };
      return section(
        chart.states[0].name,
        html(
          "p",
          {},
          `The tests enter ${entered} states${chart.transitions.length ? `, and fire ${fired} transitions` : ""}.`,
        ),
        html("label", { class: "zoom" }, html("input", { type: "checkbox" }), " Full size"),
        html("div", { class: "drawing" }, drawChart(chart)),
        chart.transitions.length > 0 &&
          paged(chart.states[0].name, chart.transitions, (some) =>
            table(["status", "transition", "fires in", ""], some.map(listed)),
          ),
      );
    }),
  );
}
