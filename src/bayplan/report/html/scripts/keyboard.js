// Keys. A group of many buttons is one tab stop, and the arrows move within it.

const buttonsOf = (group) => [...group.querySelectorAll("button")];

function placeTabStops() {
  for (const group of document.querySelectorAll(".roving")) {
    const buttons = buttonsOf(group);
    const stop = buttons.find((button) => button === document.activeElement) ?? buttons[0];
    for (const button of buttons) button.tabIndex = button === stop ? 0 : -1;
  }
}

function followFocus({ target }) {
  const group = target.closest(".roving");
  if (!group) return;
  for (const stop of group.querySelectorAll("[tabindex='0']")) stop.tabIndex = -1;
  target.tabIndex = 0;
}

/** Left and right go through every button in turn; up and down go to the nearest that way. */
function neighbour(from, key) {
  const buttons = buttonsOf(from.closest(".roving"));
  const index = buttons.indexOf(from);
  const inTurn = { ArrowLeft: index - 1, ArrowRight: index + 1, Home: 0, End: buttons.length - 1 };
  if (key in inTurn) return buttons[inTurn[key]];
  const here = from.getBoundingClientRect();
  let [nearest, least] = [undefined, Infinity];
  for (const button of buttons) {
    const there = button.getBoundingClientRect();
    const ahead = key === "ArrowDown" ? there.top - here.bottom : here.top - there.bottom;
    const distance = ahead + 4 * Math.max(there.left - here.left, here.left + 1 - there.right, 0);
    if (ahead > -1 && distance < least) [nearest, least] = [button, distance];
  }
  return nearest;
}

function onKey(event) {
  const { key, target } = event;
  // Alt and an arrow is the browser's; but many keyboards need Alt, or AltGr, for a bracket.
  if (event.metaKey || (event.altKey ? key.length > 1 : event.ctrlKey)) return;
  if (target.matches("input, select")) return;
  if (key === "Escape") return byId("inspector").hidden ? openFinding() : select();
  const moving = /^(Arrow|Home$|End$)/.test(key);
  const turn = { "[": -1, "]": 1, ArrowLeft: -1, ArrowRight: 1 }[key];
  if (moving && target.closest(".roving")) neighbour(target, key)?.focus();
  else if (turn) stepBy(turn, target);
  else if (key === "/") byId("find").focus();
  else return;
  event.preventDefault();
}

function stepBy(turn, focused) {
  if (!stepPanels[view.step + turn]) return;
  showStep(view.step + turn);
  if (focused.closest("#steps")) stepButtons[view.step].focus({ preventScroll: true });
}

/** Drawing makes new elements. This gives the one that now stands for the same thing, if any is shown. */
function standIn(element, region) {
  if (element.checkVisibility()) return element;
  const name = ["pod", "node", "workload", "hold"].find((each) => each in element.dataset);
  const alike = name ? [...region.querySelectorAll(`[data-${name}]`)] : [];
  return alike.find((each) => each.dataset[name] === element.dataset[name] && each.checkVisibility());
}

/** Where the focus goes when what had it is no more. */
const home = () => stepButtons[view.step] ?? byId("namespace");

function keepingFocus(redraw) {
  const focused = document.activeElement;
  const region = focused.closest("#inspector, #fullest, #quay, #bay, #legend") ?? document.body;
  redraw();
  const fallback = region.id === "inspector" && !region.hidden ? region : home();
  (standIn(focused, region) ?? fallback).focus({ preventScroll: true });
}
