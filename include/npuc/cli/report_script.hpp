// The report's script, first part: the figures and the tables.
#pragma once

#include <string_view>

namespace npuc::cli::detail {

inline constexpr std::string_view page_script = R"js(
const $ = id => document.getElementById(id);
const facts = JSON.parse($('facts').textContent);
const sum = (items, of) => items.reduce((total, each) => total + of(each), 0);
const most = (items, of) => items.reduce((best, each) => Math.max(best, of(each)), 0);
const capital = text => text[0].toUpperCase() + text.slice(1);
const count = n => Math.round(n).toLocaleString('en-US');
const counted = (n, noun) => `${count(n)} ${noun}${n == 1 ? '' : 's'}`;
const short = n => n.toLocaleString('en-US', {maximumSignificantDigits: n < 1000 ? 3 : 4});
const size = n => n < 1024 ? `${count(n)} B` : n < 2 ** 20 ? `${short(n / 1024)} KiB` : `${short(n / 2 ** 20)} MiB`;
const percent = share => `${(100 * share).toFixed(1)}%`;
function duration(cycles) {
  const ms = 1e3 * cycles / facts.clock_hz;
  return ms < 1 ? `${short(1e3 * ms)} \u00b5s` : ms < 1000 ? `${short(ms)} ms` : `${short(ms / 1e3)} s`;
}

const external = facts.external_memory;
const limits = {
  macs: ['MAC array', 'Fewer multiplications, or a larger NPU'],
  output_stage: ['Output stage', 'Fewer elementwise operations'],
  sram: ['SRAM', 'Smaller feature maps, or faster SRAM'],
  external: [capital(external), `More SRAM, or faster ${external}`],
  dma: ['Waiting for DMA', `More SRAM, fewer weights, or faster ${external}`],
  commands: ['Commands', 'Fewer, larger operations'],
  latency: ['Latency', 'Fewer, larger operations'],
  cpu: ['Handing over', 'Fewer CPU operators between layers'],
};
const roles = {feature_map: 'Feature map', ring: 'Rows of a feature map', fetched: 'Fetched ahead', input: 'Input',
               output: 'Output', state: 'State'};

function make(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}
function painted(className, key, style = {}) {
  const made = make('span', {className});
  Object.assign(made.style, {background: `var(--${key})`}, style);
  return made;
}
const keyed = (key, text) => make('span', {}, painted('swatch', key), text);
function bar(shares, whole) {
  const made = make('div', {className: 'bar'}, ...shares.map(([key, part]) => painted('', key, {flex: `${part} 0 0`})));
  made.style.width = percent(sum(shares, ([, part]) => part) / whole);
  return made;
}
function fill(table, columns, items) {
  const cells = item => columns.map(column => make('td', {className: column.style ?? ''}, column.cell(item)));
  const body = make('tbody', {});
  for (const item of items) body.append(make('tr', {}, ...cells(item)));
  const titles = columns.map(column => make('th', {className: column.style ?? ''}, column.title ?? ''));
  table.replaceChildren(...columns.some(each => each.title) ? [make('thead', {}, make('tr', {}, ...titles))] : [], body);
}
const utilisation = of => of.macs && facts.macs_per_cycle ? of.macs / of.cycles / facts.macs_per_cycle : 0;

function showFigures() {
  document.title = `${facts.model} on ${facts.accelerator}`;
  $('model').textContent = facts.model;
  $('setup').textContent = [`${facts.accelerator} at ${short(facts.clock_hz / 1e6)} MHz`, facts.system_config,
                            facts.memory_mode, ...facts.verified ? ['verified in simulation'] : []].join(' \u00b7 ');
  $('footer').textContent = `Made by npuc ${facts.version}. Cycles are estimated by a model of the NPU, not measured.`;
  const figure = (title, value, detail) => $('figures').append(make('div', {className: 'figure'},
    make('p', {className: 'faint'}, title), make('b', {}, value), make('p', {className: 'faint'}, detail)));
  const limit = facts.sram_limit_bytes, layers = facts.layers.length;
  figure('NPU time, estimated', duration(facts.cycles), counted(facts.cycles, 'cycle'));
  figure(facts.cache_bytes ? 'SRAM, as a cache' : 'SRAM', size(facts.sram_bytes),
         limit ? `of a limit of ${size(limit)}` : `feature maps span ${size(facts.feature_map_bytes)}`);
  if (facts.arena_bytes != facts.sram_bytes) figure('Arena, in DRAM', size(facts.arena_bytes), 'with room for the cache');
  figure('Model file', size(facts.file_bytes), `${size(facts.stream_bytes)} of it commands`);
  if (utilisation(facts)) figure('MAC array in use', percent(utilisation(facts)), counted(facts.macs, 'MAC'));
  figure('Layers on the NPU', `${count(layers - facts.fallbacks.length)} of ${count(layers)}`,
         `${counted(facts.kernel_operations, 'operation')}, ${counted(facts.npu_islands, 'island')}`);
}

function showLimits() {
  const shares = Object.keys(limits).map(key => [key, key == 'cpu' ? facts.handover_cycles :
                                                      sum(facts.layers, each => each.cycles_by_limit?.[key] ?? 0)]);
  const largest = most(shares, ([, cycles]) => cycles);
  fill($('limits'), [
    {title: 'Limit', cell: ([key]) => keyed(key, limits[key][0])},
    {title: 'Share', style: 'number', cell: ([, cycles]) => percent(cycles / facts.cycles)},
    {style: 'narrow', cell: share => bar([share], largest)},
    {title: 'What helps', style: 'faint advice', cell: ([key]) => limits[key][1]},
  ], shares.filter(([, cycles]) => cycles > 0).sort((a, b) => b[1] - a[1]));
}

function showFallbacks() {
  const groups = new Map();
  for (const each of facts.fallbacks) {
    const key = JSON.stringify([each.kind, each.reason, each.remedy]);
    if (!groups.has(key)) groups.set(key, {...each, numbers: []});
    groups.get(key).numbers.push(each.operator);
  }
  const sentence = text => text.startsWith('npuc') ? text : capital(text);
  const numbers = all => all.slice(0, 4).join(', ') + (all.length > 4 ? ` and ${all.length - 4} more` : '');
  fill($('cpu'), [
    {title: '#', cell: group => numbers(group.numbers)},
    {title: 'Operator', cell: group => group.kind},
    {title: 'Why', style: 'prose', cell: group => sentence(group.reason)},
    {title: 'Remedy', style: 'prose', cell: group => sentence(group.remedy)},
  ], groups.values());
  fill($('inexact'), [{style: 'prose', cell: sentence}], facts.inexact);
}

const table = {order: null, direction: -1, rows: 25, chosen: null};
const slowest = most(facts.layers, each => each.cycles ?? 0);
const layerColumns = [
  {title: '#', style: 'number', cell: each => each.operator, by: each => -each.operator},
  {title: 'Operator', cell: each => each.kind},
  {title: 'Name', style: 'name', cell: each => make('bdi', {title: `${each.name}\n${each.result}`}, each.name)},
  {title: 'Cycles', style: 'number', cell: each => each.kernels ? count(each.cycles) : '', by: each => each.cycles ?? -1},
  {title: 'Share', style: 'number', cell: each => each.kernels ? percent(each.cycles / facts.cycles) : ''},
  {style: 'wide', cell: each => each.kernels ? bar(Object.entries(each.cycles_by_limit), slowest) : ''},
  {title: 'Limit', cell: each => each.kernels ? keyed(each.limit, limits[each.limit][0]) :
                                 each.runs_on == 'cpu' ? keyed('cpu', 'On the CPU') :
                                 make('span', {className: 'faint'}, facts.timeline.length ? 'Fused, or free' : '')},
  {title: 'MAC use', style: 'number', cell: each => utilisation(each) ? percent(utilisation(each)) : '', by: utilisation},
  {title: 'SRAM in use', style: 'number', cell: each => each.sram_bytes ? size(each.sram_bytes) : '',
   by: each => each.sram_bytes},
];

function showLayers() {
  table.order ??= layerColumns[facts.layers.length > table.rows ? 3 : 0];
  const wanted = $('filter').value.toLowerCase(), by = table.order.by;
  const found = facts.layers.filter(each => `${each.kind} ${each.name}`.toLowerCase().includes(wanted));
  const shown = found.sort((a, b) => table.direction * (by(a) - by(b))).slice(0, table.rows);
  fill($('layers'), layerColumns, shown);
  layerColumns.forEach((column, at) => {
    if (!column.by) return;
    const head = $('layers').tHead.rows[0].cells[at];
    if (column == table.order) head.ariaSort = (table.direction < 0) == (at > 0) ? 'descending' : 'ascending';
    head.replaceChildren(make('button', {onclick() {
      Object.assign(table, {direction: column == table.order ? -table.direction : -1, order: column});
      showLayers();
      $('layers').tHead.rows[0].cells[at].firstChild.focus();
    }}, column.title));
  });
  shown.forEach((each, at) => {
    if (!each.kernels) return;
    Object.assign($('layers').tBodies[0].rows[at], {
      tabIndex: 0, className: each.operator === table.chosen ? 'chosen' : '',
      onclick: () => choose(each.operator), onkeydown: event => { if (event.key == 'Enter') choose(each.operator); }});
  });
  $('more').hidden = shown.length == found.length;
  $('more').textContent = `Show more: these are ${count(shown.length)} of ${count(found.length)}`;
}
$('filter').oninput = showLayers;
$('more').onclick = () => { table.rows *= 8; showLayers(); };

$('time-section').hidden = $('limits-section').hidden = !facts.timeline.length;
$('curve-section').hidden = !facts.tradeoff.length;
$('cpu-section').hidden = !facts.fallbacks.length;
$('inexact-section').hidden = !facts.inexact.length;
showFigures();
showLimits();
showFallbacks();
showLayers();
)js";

}  // namespace npuc::cli::detail
