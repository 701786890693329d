// The most doubtful decisions, one at a time: same person, or not?
import { correct, get, refresh } from "./device.js";
import { address, button, counted, duration, empty, fill, h, moment, picture, title } from "./ui.js";

const skipped = new Set();

export function review(root) {
  let question = null;
  const [pair, stake, progress] = [h("div.pair"), h("p.quiet", { role: "status" }), h("small")];

  const answer = (same) => () => {
    if (!question) return;
    const { sides, sighting } = question;
    const [first, second] = sides.map(title);
    const message = sighting
      ? `That sighting is ${same ? "" : "not "}${second}.`
      : `${first} and ${second} are ${same ? "the same person" : "different people"}.`;
    correct("answer", sides, { sightings: sighting ? [sighting] : [], same }, message);
  };
  const dismiss = (at) => () => {
    const who = question?.sides[at];
    if (who && mayBeNobody(who)) correct("dismiss", [who], {}, `${title(who)} is no longer counted.`);
  };
  const skip = () => {
    if (question) skipped.add(question.id);
    question = null; // No answer is taken until the next is on the screen.
    refresh();
  };
  const keys = { y: answer(true), n: answer(false), s: skip, l: dismiss(0), r: dismiss(1) };
  const answers = h(
    "div.row.answers",
    {},
    button(".primary.same", "Same", keys.y, "Y"),
    button(".primary.different", "Different", keys.n, "N"),
    button("", "Skip", keys.s, "S"),
  );
  const asking = h("div.stack.review", {}, h("h1", {}, "Same person?"), stake, pair, answers, progress);
  fill(root, h("p.quiet", {}, "Looking for doubtful decisions…"));

  async function load({ unasked }) {
    if (unasked && question) return; // A question must not change while it is being read.
    const found = await get("question", { skipped: [...skipped].slice(-300).join() });
    question = found.question;
    if (!question) return void fill(root, finished());
    fill(
      pair,
      question.sides.map((one, at) => side(one, button("", "Not a person", keys["lr"[at]], "LR"[at]))),
    );
    stake.textContent =
      (question.sighting
        ? `This sighting is unlike the rest of ${title(question.sides[1])}. `
        : "These two look alike, and were seldom or never seen together. ") +
      `${duration(question.stake_s)} of footage depends on it.`;
    progress.textContent = `${counted(found.left, "question")} left, the most useful first.`;
    if (!asking.isConnected) fill(root, asking);
  }

  function finished() {
    const again = button("", `Ask the ${skipped.size} skipped again`, () => {
      skipped.clear();
      refresh();
    });
    const text =
      "Doubtful decisions appear here as people come and go. Your answers are kept, and training learns from them.";
    return empty("Nothing to review", text, skipped.size > 0 && again);
  }
  return { load, keys };
}

const mayBeNobody = ({ whole, name }) => whole && name === null;

function side(who, dismissal) {
  const name = who.whole ? h("a", { href: address("person", { id: who.id }) }, title(who)) : "One sighting";
  return h(
    "div.card.stack",
    {},
    h(
      "div.shots",
      {},
      who.crops.map((crop) => picture(`api/crops/${crop}`)),
    ),
    h(
      "div",
      {},
      h("h2", {}, name),
      h("small", {}, [...who.cameras, who.start_s ? moment(who.start_s) : "Photos"].join(" · ")),
    ),
    mayBeNobody(who) && dismissal,
  );
}
