// The report's script, second part: the timeline with the memory under it, and the curve. They are drawn on canvases,
// since a long sequence has a hundred thousand kernels.
#pragma once

#include <string_view>

namespace npuc::cli::detail {

inline constexpr std::string_view page_charts = R"js(
function penFor(canvas, height) {
  canvas.style.height = `${height}px`;
  const width = canvas.clientWidth, style = getComputedStyle(canvas), colours = {};
  Object.assign(canvas, {width: width * devicePixelRatio, height: height * devicePixelRatio});
  const pen = canvas.getContext('2d');
  pen.scale(devicePixelRatio, devicePixelRatio);
  Object.assign(pen, {font: `11.5px ${style.fontFamily}`, textBaseline: 'middle'});
  const use = key => pen.fillStyle = pen.strokeStyle = colours[key] ??= style.getPropertyValue(`--${key}`) || key;
  return Object.assign(pen, {
    width, use,
    box(key, x, y, w, h) { use(key); pen.fillRect(x, y, w, h); },
    label(key, text, x, y, align) { use(key); pen.textAlign = align; pen.fillText(text, x, y); },
    stripe(key, {x, y, w, h}) {
      pen.save();
      pen.beginPath();
      pen.rect(x, y, w, h);
      pen.clip();
      pen.beginPath();
      for (let at = x - (x + y) % 12; at < x + w + h + 12; at += 12) {
        pen.moveTo(at + 4, y - 4);
        pen.lineTo(at - h - 4, y + h + 4);
      }
      Object.assign(pen, {globalAlpha: 0.45, lineWidth: 5.5, strokeStyle: use('card')}).stroke();
      Object.assign(pen, {globalAlpha: 1, lineWidth: 3.5, strokeStyle: use(key)}).stroke();
      pen.restore();
    },
    // Writes the first of these texts that fits.
    labelWithin(key, texts, x, y, w) {
      const text = w > 12 && texts.find(each => pen.measureText(each).width + 6 < w);
      if (text) pen.label(key, text, x + w / 2, y, 'center');
    },
  });
}
function ticks(from, to, wanted, unit = 1) {
  const rough = (to - from) / unit / wanted, power = 10 ** Math.floor(Math.log10(rough)), found = [];
  const step = unit * power * [1, 2, 5, 10].find(factor => factor * power >= rough);
  for (let n = Math.ceil(from / step); n * step <= to; ++n) found.push(n * step + 0);
  return found;
}
const sizeTicks = (from, to, wanted) => ticks(from, to, wanted, to < 2048 ? 1 : to < 2 ** 21 ? 1024 : 2 ** 20);
function showTip(event, lines) {
  const tip = $('tip');
  if (tip.hidden = !lines) return;
  tip.textContent = lines.filter(Boolean).join('\n');
  tip.style.left = `${Math.max(0, Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20))}px`;
  tip.style.top = `${event.clientY + (event.clientY + tip.offsetHeight + 24 > innerHeight ? -tip.offsetHeight - 8 : 16)}px`;
}
function position(event) {
  const frame = event.currentTarget.getBoundingClientRect();
  return [event.clientX - frame.left, event.clientY - frame.top];
}

// The timeline. Each lane has items with a start and an end; `draw` paints them and `tip` describes one.

const margin = 76, view = {from: 0, to: facts.cycles, drag: null};
const xOf = time => margin + (time - view.from) / (view.to - view.from) * ($('time').plotWidth);
const timeAt = x => view.from + (x - margin) / $('time').plotWidth * (view.to - view.from);
const layerTitle = number => number === null ? '' : `#${number} ${facts.layers[number].kind}`;
const layerName = number => facts.layers[number]?.name;
const when = item => `${duration(item.start)} to ${duration(item.end)}, ${counted(item.end - item.start, 'cycle')}`;
const isDimmed = item => table.chosen !== null && item.operator !== table.chosen;
function edges(item) {
  const last = margin + $('time').plotWidth, left = Math.min(Math.max(xOf(item.start), margin), last - 2);
  return [left, Math.max(Math.min(xOf(item.end), last) - left, item.start == item.end ? 2 : 0)];
}

// Layers whose kernels take turns, as in a cascade or a loop, make one stretch.
function stretches() {
  const kernels = facts.timeline.filter(each => each.limit && each.operator !== null), last = new Map(), found = [];
  kernels.forEach((each, at) => last.set(each.operator, at));
  let reach = -1;
  kernels.forEach((each, at) => {
    if (at > reach) found.push({start: Math.max(each.start, found.at(-1)?.end ?? 0), members: new Set()});
    reach = Math.max(reach, last.get(each.operator));
    found.at(-1).end = each.end;
    found.at(-1).members.add(each.operator);
  });
  return found.map(each => ({...each, members: [...each.members].sort((a, b) => a - b)}));
}
const stretchLane = {
  title: 'Layers', height: 20, items: stretches(),
  draw(pen, items, top) {
    for (const item of items) {
      const [x, w] = edges(item), [first] = item.members, range = `#${first}\u2013${item.members.at(-1)}`;
      pen.box('line', x, top, w, this.height);
      if (w > 3) pen.box('card', x, top, 1, this.height);
      pen.labelWithin('ink', item.members.length > 1 ? [`${range}, interleaved`, range] :
                             [layerTitle(first), `#${first}`, `${first}`], x, top + 10.5, w);
    }
  },
  tip: item => [item.members.slice(0, 8).map(layerTitle).join(', ') + (item.members.length > 8 ? ' and more' : ''),
                item.members.length > 1 ? 'Their kernels take turns' : layerName(item.members[0]), when(item)],
};

// Each column of pixels is filled as far as the engine is busy in it, so that work too short to see still adds up.
function drawWork(pen, items, top) {
  const columns = Math.ceil($('time').plotWidth * devicePixelRatio), shares = new Map();
  for (const item of items) {
    const key = isDimmed(item) ? 'line' : item.limit ?? 'dma';
    if (!shares.has(key)) shares.set(key, new Float32Array(columns));
    const [x, w] = edges(item), left = (x - margin) * devicePixelRatio, right = left + w * devicePixelRatio;
    for (let column = Math.floor(left), busy = shares.get(key); column < right; ++column)
      busy[column] += Math.min(right, column + 1) - Math.max(left, column);
  }
  const filled = new Float32Array(columns), keys = [...Object.keys(limits), 'line'].filter(key => shares.has(key));
  for (const key of keys) {
    shares.get(key).forEach((share, column) => {
      if (!(share = Math.min(share, 1 - filled[column]))) return;
      filled[column] += share;
      pen.box(key, margin + column / devicePixelRatio, top + this.height * (1 - filled[column]), 1 / devicePixelRatio,
              this.height * share);
    });
  }
  for (const [x, w] of items.map(edges)) if (w > 6) pen.box('card', x, top, 0.75, this.height);
}
const kinds = {kernel: 'Kernel', gather: 'Gather', fetch: 'Fetch', table: 'Load of a lookup table'};
const workLane = (title, height, items) => ({
  title, height, items, draw: drawWork,
  tip: item => [item.operator === null ? kinds[item.kind] : `${kinds[item.kind]} for ${layerTitle(item.operator)}`,
                layerName(item.operator), item.bytes && size(item.bytes), when(item),
                item.limit && `Limit: ${limits[item.limit][0]}`],
});
const cpuLane = {
  title: 'CPU', height: 12, items: facts.cpu_turns,
  draw(pen, items, top) {
    for (const [x, w] of items.map(edges)) pen.box('cpu', x, top, Math.max(w - 1, 2), this.height);
  },
  tip: item => [layerTitle(item.operator), layerName(item.operator), 'On the CPU; its own time is not drawn'],
};

// Two buffers share bytes where one is written over the part of the other that has been read.
function common(a, b) {
  const x = Math.max(a.x, b.x), y = Math.max(a.y, b.y);
  return {x, y, w: Math.min(a.x + a.w, b.x + b.w) - x, h: Math.min(a.y + a.h, b.y + b.h) - y};
}
function memoryLane(title, area, height) {
  const items = facts.buffers.filter(each => each.area == area), peak = most(items, each => each.offset + each.bytes);
  const rise = bytes => bytes / peak * height;
  return {
    title, height, items, gap: 30,
    axis(pen, top) {
      pen.label('ink', `${title} by address, ${size(peak)}`, margin, top - 11, 'left');
      for (const bytes of sizeTicks(0, peak, height / 40))
        pen.label('faint', size(bytes), margin - 8, top + height - Math.max(rise(bytes), 5), 'right');
    },
    draw(pen, items, top) {
      const large = [];
      for (const item of items) {
        const [x, w] = edges(item), h = Math.max(rise(item.bytes), 0.5), y = top + height - rise(item.offset) - h;
        pen.box(isDimmed(item) ? 'line' : item.role, x, y, Math.max(w, 0.5), h);
        if (w > 3 && h > 3) large.push({item, x, y, w, h});
      }
      large.forEach((lower, at) => {
        const shared = large.slice(at + 1).map(upper => common(lower, upper)).filter(part => part.w > 3 && part.h > 3);
        for (const part of shared) pen.stripe(isDimmed(lower.item) ? 'line' : lower.item.role, part);
        if (shared.length) $('shared').hidden = false;
        lower.isCovered = shared.some(part => Math.abs(part.x + part.w / 2 - lower.x - lower.w / 2) < part.w / 2 + 20 &&
                                              Math.abs(part.y + part.h / 2 - lower.y - lower.h / 2) < part.h / 2 + 6);
      });
      for (const {item, x, y, w, h, isCovered} of large) {
        Object.assign(pen, {lineWidth: 0.75, strokeStyle: pen.use('card')}).strokeRect(x, y, w, h);
        if (h > 14 && !isCovered && !isDimmed(item)) pen.labelWithin('#1b2230', [size(item.bytes)], x, y + h / 2, w);
      }
    },
    covers: (item, depth) => Math.abs(height - depth - rise(item.offset + item.bytes / 2)) <= rise(item.bytes) / 2 + 1,
    tip: item => [roles[item.role] + (item.operator === null ? '' :
                    `, ${item.role == 'fetched' ? 'for' : 'from'} ${layerTitle(item.operator)}`),
                  item.type, `${counted(item.bytes, 'byte')} at offset ${count(item.offset)}`, when(item)],
  };
}

const lanes = [
  stretchLane,
  workLane('Kernels', 34, facts.timeline.filter(each => each.kind == 'kernel')),
  workLane('DMA', 20, facts.timeline.filter(each => each.kind != 'kernel')),
  cpuLane,
  ...facts.arena_bytes == facts.sram_bytes ? [memoryLane('SRAM', 'arena', 220)] :
    [memoryLane('SRAM', 'cache', 190), memoryLane('DRAM', 'arena', 90)],
].filter(lane => lane.items.length);
const lanesEnd = lanes.reduce((top, lane) => (lane.top = top + (lane.gap ?? 4)) + lane.height, 0);

function drawTime() {
  const pen = penFor($('time'), lanesEnd + 24), width = $('time').plotWidth = pen.width - margin - 2;
  for (const lane of lanes) {
    pen.box('lane', margin, lane.top, width, lane.height);
    if (lane.axis) lane.axis(pen, lane.top);
    else pen.label('faint', lane.title, margin - 8, lane.top + lane.height / 2, 'right');
    lane.draw(pen, lane.items.filter(item => item.end >= view.from && item.start <= view.to), lane.top);
  }
  const ms = facts.clock_hz / 1e3, [unit, name] = view.to < ms ? [ms / 1e3, '\u00b5s'] : [ms, 'ms'];
  for (const time of ticks(view.from, view.to, width / 100, unit)) {
    pen.box('faint', xOf(time), lanesEnd, 1, 4);
    if (xOf(time) < pen.width - 24)
      pen.label('faint', `${+(time / unit).toPrecision(9)} ${name}`, xOf(time), lanesEnd + 14, 'center');
  }
  pen.globalAlpha = 0.2;
  if (view.drag) pen.box('macs', view.drag[0], 0, view.drag[1] - view.drag[0], lanesEnd);
  $('reset').style.visibility = view.to - view.from < facts.cycles || table.chosen !== null ? 'visible' : 'hidden';
}
function zoom(from, to) {
  view.from = Math.max(0, Math.min(from, facts.cycles - 20));
  view.to = Math.min(facts.cycles, Math.max(to, view.from + 20));
  drawTime();
}
function choose(number) {
  table.chosen = number;
  showLayers();
  const own = facts.timeline.filter(each => each.limit && each.operator === number);
  if (number === null) return zoom(0, facts.cycles);
  const from = own[0].start, to = own.at(-1).end;
  zoom(from - (to - from) / 2, to + (to - from) / 2);
  $('time-section').scrollIntoView({block: 'nearest'});
}
Object.assign($('time'), {
  onpointerdown(event) {
    if (event.button != 0) return;
    view.drag = [position(event)[0], position(event)[0]];
    if (event.isTrusted) this.setPointerCapture(event.pointerId);
  },
  onpointermove(event) {
    const [x, y] = position(event), lane = lanes.find(each => y >= each.top && y <= each.top + each.height);
    if (view.drag) {
      view.drag[1] = x;
      drawTime();
    }
    const within = slack => lane.items.findLast(each => each.end >= timeAt(x - slack) && each.start <= timeAt(x + slack) &&
                                                        (lane.covers?.(each, y - lane.top) ?? true));
    const item = lane && !view.drag && x >= margin && (within(0) ?? within(3));
    showTip(event, item && lane.tip(item));
  },
  onpointerup() {
    const [left, right] = (view.drag ?? [0, 0]).sort((a, b) => a - b);
    view.drag = null;
    right - left > 4 ? zoom(timeAt(left), timeAt(right)) : drawTime();
  },
  onpointercancel() {
    view.drag = null;
    drawTime();
  },
  ondblclick: () => choose(null),
  onpointerleave: event => showTip(event),
});
$('reset').onclick = () => choose(null);
$('causes').append('Kernels, by limit:', ...Object.keys(limits).filter(key => facts.timeline.some(each => each.limit == key))
                                           .map(key => keyed(key, limits[key][0])));
$('roles').append('Memory:', ...Object.keys(roles).filter(role => facts.buffers.some(each => each.role == role))
                               .map(role => keyed(role, roles[role])),
                  Object.assign(keyed('shared', 'Overwritten once read'), {id: 'shared', hidden: true}));

// The curve: the best cycles within each amount of SRAM.

function drawCurve() {
  const own = {sram_bytes: facts.sram_bytes, cycles: facts.cycles}, plans = [...facts.tradeoff, own];
  const pen = penFor($('curve'), 220), left = 50, bottom = 196, right = pen.width - 12;
  const smallest = Math.min(facts.tradeoff[0].sram_bytes, own.sram_bytes), largest = most(plans, each => each.sram_bytes);
  const spare = Math.max(largest - smallest, largest / 4, 16), highest = 1.12 * most(plans, each => each.cycles);
  const narrowest = Math.max(0, smallest - spare / 4), widest = largest + spare / 12;
  const x = bytes => left + (bytes - narrowest) / (widest - narrowest) * (right - left);
  const y = cycles => bottom * (1 - cycles / highest) + 4;
  for (const cycles of ticks(0, highest, 5)) {
    pen.box('line', left, y(cycles), right - left, 1);
    pen.label('faint', cycles.toLocaleString('en-US', {notation: 'compact', maximumFractionDigits: 2}), left - 8, y(cycles), 'right');
  }
  for (const bytes of sizeTicks(narrowest, widest, (right - left) / 90))
    if (x(bytes) < right - 14) pen.label('faint', size(bytes), x(bytes), bottom + 17, 'center');
  const least = x(smallest);
  pen.globalAlpha = 0.6;
  pen.box('lane', left, 0, least - left, y(0));
  pen.globalAlpha = 1;
  pen.labelWithin('faint', ['no plan fits'], left, y(0) - 12, least - left);
  pen.beginPath();
  facts.tradeoff.forEach((plan, at) => {
    pen.lineTo(x(plan.sram_bytes), y(plan.cycles));
    pen.lineTo(x(facts.tradeoff[at + 1]?.sram_bytes ?? widest), y(plan.cycles));
  });
  Object.assign(pen, {lineWidth: 1.5, strokeStyle: pen.use('macs')}).stroke();
  for (const plan of plans) {
    pen.use(plan == own ? 'ink' : 'macs');
    pen.beginPath();
    pen.arc(x(plan.sram_bytes), y(plan.cycles), plan == own ? 4.5 : 2.5, 0, 2 * Math.PI);
    pen.fill();
  }
  const hasRoom = x(own.sram_bytes) < right - 60;  // above and to the right, where the curve never is
  pen.label('ink', 'this plan', x(own.sram_bytes) + (hasRoom ? 8 : 0), y(own.cycles) - 12, hasRoom ? 'left' : 'center');
  $('curve').onpointerleave = event => showTip(event);
  $('curve').onpointermove = event => {
    const [px, py] = position(event), away = plan => Math.hypot(x(plan.sram_bytes) - px, y(plan.cycles) - py);
    const plan = plans.reduce((best, each) => away(each) <= away(best) ? each : best);
    showTip(event, away(plan) < 60 && [plan == own ? 'This plan' : `--arena-cache-size ${plan.sram_bytes}`,
      `${size(plan.sram_bytes)} of SRAM`, `${duration(plan.cycles)}, ${counted(plan.cycles, 'cycle')}`]);
  };
}

function draw() {
  if (facts.timeline.length) drawTime();
  if (facts.tradeoff.length) drawCurve();
}
onresize = matchMedia('(prefers-color-scheme: dark)').onchange = draw;
draw();
)js";

}  // namespace npuc::cli::detail
