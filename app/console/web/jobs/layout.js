// Lays a graph out in layers, from top to bottom. An edge that skips layers gets a narrow slot in
// each, so that it passes between the nodes and never behind one.

export const NODE_WIDTH = 284;
export const NODE_HEIGHT = 54;
const LAYER_HEIGHT = NODE_HEIGHT + 26;
const PASSAGE_WIDTH = 4;
const GAP = 20;
const SWEEPS = 8;

/** @typedef {{id: number, inputs: number[]}} GraphNode */
/** @typedef {{x: number, layer: number, width: number, above: Slot[], below: Slot[]}} Slot */

/**
 * Each node is below its inputs, and as near to its consumers as that allows.
 * @param {GraphNode[]} nodes Each after its inputs.
 */
function assignLayers(nodes) {
  /** @type {number[]} */
  const layers = [];
  for (const { id, inputs } of nodes) {
    layers[id] = Math.max(-1, ...inputs.map((input) => layers[input])) + 1;
  }
  /** @type {number[]} */
  const lowest = [];
  for (const { id, inputs } of nodes.toReversed()) {
    layers[id] = lowest[id] ?? layers[id];
    inputs.forEach(
      (input) => (lowest[input] = Math.min(lowest[input] ?? Infinity, layers[id] - 1)),
    );
  }
  return layers;
}

/** @param {GraphNode[]} nodes */
function makeSlots(nodes) {
  /** @type {Slot[][]} */
  const rows = [];
  /** @type {(layer: number, width: number) => Slot} */
  const add = (layer, width) => {
    const row = (rows[layer] ??= []);
    row.push({ x: row.length * (NODE_WIDTH + GAP), layer, width, above: [], below: [] });
    return row[row.length - 1];
  };
  const slots = assignLayers(nodes).map((layer) => add(layer, NODE_WIDTH));
  const routes = nodes.flatMap(({ id, inputs }) =>
    inputs.map((input) => {
      const route = [slots[input]];
      for (let layer = slots[input].layer + 1; layer <= slots[id].layer; layer++) {
        const upper = route[route.length - 1];
        const lower = layer === slots[id].layer ? slots[id] : add(layer, PASSAGE_WIDTH);
        upper.below.push(lower);
        lower.above.push(upper);
        route.push(lower);
      }
      return route;
    }),
  );
  return { rows, slots, routes };
}

/**
 * Moves the slots of a row as near to their neighbours on one side as they can be without overlap.
 * Slots that would overlap form a block, which stands where its members want to on average.
 * @param {Slot[]} row
 * @param {"above" | "below"} side
 */
function align(row, side) {
  for (const slot of row.filter((each) => each[side].length > 0)) {
    slot.x = slot[side].reduce((sum, other) => sum + other.x, 0) / slot[side].length;
  }
  row.sort((a, b) => a.x - b.x);

  /** @type {{shift: number, size: number}[]} */
  const blocks = [];
  let packedWidth = 0;
  for (const slot of row) {
    const packedX = packedWidth + slot.width / 2;
    let block = { shift: slot.x - packedX, size: 1 };
    for (let last = blocks.at(-1); last && last.shift > block.shift; last = blocks.at(-1)) {
      const size = last.size + block.size;
      block = { shift: (last.shift * last.size + block.shift * block.size) / size, size };
      blocks.pop();
    }
    blocks.push(block);
    slot.x = packedX;
    packedWidth += slot.width + GAP;
  }
  const shifts = blocks.flatMap(({ shift, size }) => Array(size).fill(shift));
  row.forEach((slot, index) => (slot.x += shifts[index]));
}

/**
 * @param {Slot[]} route
 * @returns {string} An SVG path.
 */
function pathAlong(route) {
  const steps = route.slice(1).map((lower, index) => {
    const upper = route[index];
    const start = upper.layer * LAYER_HEIGHT + NODE_HEIGHT;
    const end = lower.layer * LAYER_HEIGHT;
    const middle = (start + end) / 2;
    return `${upper.x} ${start} C${upper.x} ${middle} ${lower.x} ${middle} ${lower.x} ${end}`;
  });
  return `M${steps.join(" L")}`;
}

/**
 * @param {GraphNode[]} nodes At least one, each after its inputs.
 * @returns {{width: number, height: number, corners: {x: number, y: number}[], edges: string[]}}
 *   The corners are the nodes' upper left ones, by id.
 */
export function layOut(nodes) {
  const { rows, slots, routes } = makeSlots(nodes);
  for (let sweep = 0; sweep < SWEEPS; sweep++) {
    rows.toReversed().forEach((row) => align(row, "below"));
    rows.forEach((row) => align(row, "above"));
  }
  const all = rows.flat();
  const left = Math.min(...all.map((slot) => slot.x - slot.width / 2));
  all.forEach((slot) => (slot.x = Math.round(slot.x - left)));
  return {
    width: Math.max(...all.map((slot) => slot.x + slot.width / 2)),
    height: (rows.length - 1) * LAYER_HEIGHT + NODE_HEIGHT,
    corners: slots.map((slot) => ({ x: slot.x - NODE_WIDTH / 2, y: slot.layer * LAYER_HEIGHT })),
    edges: routes.map(pathAlong),
  };
}
