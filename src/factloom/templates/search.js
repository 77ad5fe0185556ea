// Filters and ranks `items` by the form's controls. An item's `data-names` are its entities' names,
// its `.text` elements are its sentences, and `.label` elements are searched too.
function enableSearch(elements, noun) {
  const MARKED = 200; // items whose matches are marked
  const PLAIN = { ø: "o", ł: "l", đ: "d", ð: "d", ħ: "h", ı: "i", ß: "ss", æ: "ae", œ: "oe", þ: "th", ς: "σ" };
  const INITIALS = /(?<![a-z0-9])(?:[a-z]\.)+[a-z](?![a-z0-9])\.?/g; // "U.K." is "UK"
  const TITLE = /(?<=^|\s)(?:mrs?|ms|miss|dr|dra|prof|sir|dame|sra?|srta|don|dona|senora?|senhora?)\.?\s+(?=\S)/g;
  const WORD_END = "(?![a-z0-9])";
  const [search, onlyNew, count] = ["search", "only-new", "count"].map((id) => document.getElementById(id));
  const fold = (text) =>
    text
      .normalize("NFKD")
      .toLowerCase()
      .replace(/[\u0300-\u036f\p{Cf}]/gu, "")
      .replace(/[‘’ʼ`]/g, "'")
      .replace(/[“”„«»]/g, '"')
      .replace(/[_\p{Pd}]/gu, " ")
      .replace(/[^\0-\x7f]/g, (letter) => PLAIN[letter] ?? letter);
  const searchable = (text) => fold(text).replace(INITIALS, (found) => found.replaceAll(".", ""));
  const words = (text) => text.split(/\s+/).filter(Boolean);
  const spaced = (text) => words(text).join(" ");
  // A term starts where a word does, in the scripts that space their words. "uk" finds "u.k." too.
  const pattern = (term, end = "") =>
    new RegExp(
      (/^[a-z0-9]/.test(term) ? "(?<![a-z0-9])" : "") +
        [...term].map((letter) => letter.replace(/[\\^$.*+?()[\]{}|]/, "\\$&").replace(" ", "\\s+")).join("\\.?") +
        end,
      "g",
    );
  const holds = (text, term) => text.search(term) >= 0;

  const items = [...elements].map((element) => {
    const names = JSON.parse(element.dataset.names ?? "[]").map((name) => spaced(searchable(name)));
    const sentences = [...element.querySelectorAll(".text")].map((node) => ({ node, text: fold(node.textContent) }));
    const labels = [...element.querySelectorAll(".label")].map((node) => fold(node.textContent));
    const text = [...names, ...labels, ...sentences.map((each) => each.text)].join("\0");
    return { element, names, sentences, text };
  });
  let order = items;

  // Words in quotes are a phrase, and so is a whole query that is found in a name.
  function termsOf(query, whole) {
    const phrase = pattern(whole);
    const named = (item) => (item.names.length ? item.names : [item.text]).some((name) => holds(name, phrase));
    if (!whole) return [];
    if (!query.includes('"') && items.some(named)) return [phrase];
    const parts = query.split('"').flatMap((part, n) => (n % 2 ? [spaced(part)] : words(part)));
    return parts.filter(Boolean).map((term) => pattern(term));
  }

  // The sentence with the most terms comes out of a fact's fold. An article shows only such sentences.
  function leadWithMatch({ element, sentences }, terms) {
    const hits = sentences.map((sentence) => terms.filter((term) => holds(sentence.text, term)).length);
    const most = hits.reduce((a, b) => Math.max(a, b), 0);
    if (element.querySelector(".rest")) {
      sentences.forEach(({ node }, n) => node.parentNode.classList.toggle("matching", hits[n] === most));
      element.classList.toggle("narrowed", hits.some((own) => own < most));
    }
    const [rest, best] = [element.querySelector("details"), sentences[hits.indexOf(most)]];
    if (!rest?.contains(best?.node ?? null)) return;
    rest.append(...sentences.map((sentence) => sentence.node.parentNode));
    rest.before(best.node.parentNode);
  }

  function* matchesIn(element, terms) {
    const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
    const places = []; // of each folded character
    let text = "";
    for (let node; (node = walker.nextNode()); ) {
      for (const { 0: letter, index } of node.data.matchAll(/./gsu)) {
        text += fold(letter);
        while (places.length < text.length) places.push({ node, start: index, end: index + letter.length });
      }
    }
    for (const match of terms.flatMap((term) => [...text.matchAll(term)])) {
      const [first, last] = [places[match.index], places[match.index + match[0].length - 1]];
      first.node.parentNode.closest(".middle")?.removeAttribute("hidden");
      const range = new Range();
      range.setStart(first.node, first.start);
      range.setEnd(last.node, last.end);
      yield range;
    }
  }

  function filter() {
    const typed = searchable(search.value).trim().replace(/^'(.+)'$/, '"$1"');
    const query = typed.includes('"') ? typed : typed.replace(TITLE, ""); // "Mr Brown" is any Brown
    const whole = spaced(query.replaceAll('"', " "));
    const terms = termsOf(query, whole);
    const closeness = [pattern(whole, WORD_END), pattern(whole)];
    const verbatim = [pattern(typed, WORD_END), closeness[0]];
    const shown = [];
    for (const item of items) {
      const isWanted = !onlyNew?.checked || item.element.className === "new";
      item.element.hidden = !(isWanted && terms.every((term) => holds(item.text, term)));
      if (item.element.hidden) continue;
      const inName = closeness.map((term) => item.names.some((name) => holds(name, term)));
      const inText = verbatim.map((term) => holds(item.text, term));
      const signs = [item.names.includes(typed), item.names.includes(whole), ...inName, ...inText, true];
      item.rank = whole ? signs.indexOf(true) : 0;
      leadWithMatch(item, terms);
      shown.push(item);
    }
    shown.sort((a, b) => a.rank - b.rank);
    const present = order.filter((item) => !item.element.hidden);
    if (shown.some((item, n) => item !== present[n])) {
      for (const { element } of shown) element.parentNode.append(element);
      order = [...order.filter((item) => item.element.hidden), ...shown];
    }
    const marks = window.Highlight ? new Highlight() : new Set();
    for (const { element } of terms.length ? shown.slice(0, MARKED) : []) {
      for (const part of element.querySelectorAll(".text, .label")) {
        for (const range of matchesIn(part, terms)) marks.add(range);
      }
    }
    CSS.highlights?.set("match", marks);
    count.value = `${shown.length} of ${items.length} ${noun}`;
  }

  document.addEventListener("input", filter);
  // After Back, a browser fills the form in again late, and with no input event.
  addEventListener("pageshow", () => setTimeout(filter));
  filter();
}
