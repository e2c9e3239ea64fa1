// Applies a query's changes, to give the table that they describe.

export class Changelog {
  /** @type {Map<number, Row>} By place, which an updated row keeps. */
  #rows = new Map();
  /** @type {Map<string, number[]>} The places of equal rows. */
  #places = new Map();
  /** @type {number[]} Of rows whose new value is still to come. */
  #vacated = [];
  changeCount = 0;
  isUpdating = false;

  /**
   * @param {NonNullable<PreviewPart["op"]>} op
   * @param {Row} row
   */
  apply(op, row) {
    const text = JSON.stringify(row);
    const places = this.#places.get(text) ?? [];
    this.#places.set(text, places);
    this.changeCount += 1;
    this.isUpdating ||= op !== "+I";
    if (op === "+I" || op === "+U") {
      const place = (op === "+U" ? this.#vacated.pop() : undefined) ?? this.changeCount;
      places.push(place);
      this.#rows.set(place, row);
      return;
    }
    const place = places.pop();
    if (place !== undefined) {
      this.#rows.delete(place);
      if (op === "-U") {
        this.#vacated.push(place);
      }
    }
  }

  /** @returns {[place: number, row: Row][]} */
  rows() {
    return [...this.#rows].sort(([a], [b]) => a - b);
  }
}
