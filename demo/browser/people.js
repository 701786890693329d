// The enrolled people, their list, and the dialog in which one of them is edited.
const $ = (id) => document.getElementById(id);

export class People {
  /** Each is { name, photos: [{ crop, vector }], row }. */
  all = new Set();
  #forgotten = null;

  /** `act` runs a change in its turn. */
  constructor(act) {
    this.act = act;
    $("undo").onclick = () => act(() => this.#restore());
  }

  /** The photos that a new model must embed again, with those that Undo would bring back. */
  get photos() {
    return [...this.all, this.#forgotten].flatMap((person) => person?.photos ?? []);
  }

  enrol(name, photo) {
    const person = this.#named(name) ?? this.#add(name);
    person.photos.push(photo);
    this.#show(person);
  }

  #named(name) {
    return [...this.all].find((person) => alike(person.name, name));
  }

  #add(name) {
    const row = $("person").content.firstElementChild.cloneNode(true);
    const person = { name, photos: [], row };
    row.querySelector(".edit").onclick = () => this.#edit(person);
    row.querySelector(".forget").onclick = once(() => this.act(() => this.#forget(person)));
    this.all.add(person);
    $("people").append(row);
    return person;
  }

  #show({ name, photos, row }) {
    row.querySelector(".name").textContent = name;
    row.querySelector(".count").textContent = `${photos.length} photo${photos[1] ? "s" : ""}`;
    paint(row.querySelector("canvas"), photos[0].crop);
  }

  #forget(person) {
    this.all.delete(person);
    person.row.remove();
    this.#forgotten = person;
    this.#tell(`${person.name} is forgotten.`);
  }

  #restore() {
    if (!this.#forgotten) return;
    const { name, photos } = this.#forgotten;
    let free = name; // whoever has been given the name meanwhile is someone else
    for (let number = 2; this.#named(free); number++) free = `${name} (${number})`;
    for (const photo of photos) this.enrol(free, photo);
    this.#forgotten = null;
    this.#tell(free === name ? "" : `Someone else is ${name} now, so they are back as ${free}.`);
  }

  #tell(text) {
    $("forgotten").hidden = !text;
    $("forgotten").firstElementChild.textContent = text;
    $("undo").hidden = !this.#forgotten;
  }

  /** Nothing changes until Save. */
  #edit(person) {
    const [kept, field] = [new Set(person.photos), $("new-name")];
    const tiles = person.photos.map((photo) => {
      const tile = $("photo").content.firstElementChild.cloneNode(true);
      paint(tile.querySelector("canvas"), photo.crop);
      tile.querySelector("button").onclick = once(() => {
        kept.delete(photo);
        tile.remove();
      });
      return tile;
    });
    $("tiles").replaceChildren(...tiles);
    field.value = person.name;
    field.oninput = () => checkName(field, (this.#named(cleanName(field)) ?? person) !== person);
    field.oninput();
    $("editing").onsubmit = () =>
      this.act(() => {
        if (!kept.size) return this.#forget(person);
        this.#show(Object.assign(person, { name: cleanName(field), photos: [...kept] }));
      });
    $("cancel").onclick = () => $("editor").close();
    $("editor").showModal();
  }
}

export const cleanName = (field) => field.value.trim().replace(/\s+/g, " ").normalize();

const alike = (one, other) => one.toLowerCase() === other.toLowerCase();

/** Keep a form from being sent with a name that would be misread. */
export function checkName(field, taken = false) {
  let fault = taken ? "Someone else has this name." : "";
  if (alike(cleanName(field), "unknown")) fault = "That is what strangers are called. Choose another.";
  field.setCustomValidity(fault);
}

export function paint(canvas, crop) {
  Object.assign(canvas, { width: crop.width, height: crop.height });
  canvas.getContext("2d").putImageData(crop, 0, 0);
}

/** The second half of a double click would hit whatever has moved into the removed thing's place. */
const once = (remove) => (click) => click.detail > 1 || remove();
