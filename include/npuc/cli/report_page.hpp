// `--report`: one HTML page that needs nothing else. It holds the facts of `--json`, and a script that shows them.
#pragma once

#include <npuc/cli/report_charts.hpp>
#include <npuc/cli/report_script.hpp>

#include <string>
#include <string_view>

namespace npuc::cli {
namespace detail {

inline constexpr std::string_view page_markup = R"html(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>npuc report</title>
<style>
:root {
  color-scheme: light dark;
  --page: #f5f6f8; --card: #fff; --ink: #1b2230; --faint: #5d6778; --line: #e0e4ea; --lane: #f1f3f6;
  --macs: #2b6cd4; --output_stage: #58b4e8; --sram: #17a07b; --external: #e0632a; --dma: #efb01f;
  --commands: #b862b0; --latency: #98a2b3; --cpu: #d0304a;
  --feature_map: #8fb0e6; --ring: #6ccbb5; --fetched: #f4cf74; --input: #b5a0e4; --output: #ee9fb6; --state: #a5cd72;
  --shared: repeating-linear-gradient(135deg, var(--feature_map) 0 2px, var(--card) 2px 3px);
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #11151c; --card: #1a202a; --ink: #e4e8ef; --faint: #9aa5b6; --line: #2e3744; --lane: #222a36;
    --macs: #4f8df0; --latency: #717d90; --cpu: #f0627a;
  }
}
* { box-sizing: border-box }
[hidden] { display: none !important }
body { margin: 0 auto; max-width: 1240px; padding: 20px; background: var(--page); color: var(--ink);
  font: 14px/1.45 Inter, system-ui, sans-serif }
h1 { margin: 0; font-size: 22px; overflow-wrap: anywhere }
h2 { margin: 0; font-size: 15px }
p { margin: 0 }
section, .figure { background: var(--card); border: 1px solid var(--line); border-radius: 8px; padding: 14px 16px; min-width: 0 }
main { display: grid; gap: 12px; margin: 14px 0; grid-template-columns: minmax(0, 1fr) }
section > header { display: flex; flex-wrap: wrap; gap: 2px 14px; align-items: baseline; margin-bottom: 10px }
section > header p { flex: 1 1 200px }
.faint, th, section > header p, .legend, footer { color: var(--faint); font-size: 12.5px }
.row { display: grid; gap: 12px; grid-template-columns: repeat(auto-fit, minmax(min(var(--least), 100%), 1fr)) }
.figure { padding: 10px 16px }
.figure b { display: block; font-size: 22px; font-weight: 600 }
.legend { display: flex; flex-wrap: wrap; gap: 2px 16px; margin-top: 6px }
.legends { display: flex; flex-wrap: wrap; justify-content: space-between; column-gap: 32px }
.swatch { display: inline-block; width: 10px; height: 10px; margin-right: 6px; border-radius: 2px }
.bar { display: flex; height: 10px; min-width: 1px; border-radius: 2px; overflow: hidden }
canvas { display: block; width: 100% }
#time { cursor: crosshair; touch-action: pan-y; user-select: none }
.scroll { overflow-x: auto }
table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums }
th { font-weight: 500; text-align: left }
th, td { padding: 5px 8px; border-bottom: 1px solid var(--line); white-space: nowrap; vertical-align: baseline }
tbody tr:last-child td { border: 0 }
.number { text-align: right }
td.prose { white-space: normal; overflow-wrap: anywhere; min-width: 200px }
td.name { max-width: 270px; overflow: hidden; text-overflow: ellipsis; direction: rtl; text-align: left; color: var(--faint) }
td.wide { width: 22%; min-width: 110px }
td.narrow { width: 16%; min-width: 50px }
td.advice { white-space: normal }
tr[tabindex] { cursor: pointer }
tr[tabindex]:hover, tr.chosen { background: var(--lane) }
button, input { font: inherit; font-size: 12.5px; color: inherit; background: var(--lane); border: 1px solid var(--line);
  border-radius: 5px; padding: 1px 10px }
button { cursor: pointer }
th button { all: unset; cursor: pointer }
th button:focus-visible { outline: auto }
th[aria-sort] { color: var(--ink) }
th[aria-sort=descending] button::after { content: " \2193" }
th[aria-sort=ascending] button::after { content: " \2191" }
#tip { position: fixed; z-index: 1; max-width: 380px; padding: 6px 10px; border-radius: 6px; background: var(--ink);
  color: var(--card); font-size: 12.5px; white-space: pre-line; overflow-wrap: anywhere; pointer-events: none }
#tip::first-line { font-weight: 600 }
</style>
<h1 id="model"></h1>
<p id="setup" class="faint"></p>
<noscript>This page needs JavaScript. npuc --json gives the same facts as text.</noscript>
<main>
<div id="figures" class="row" style="--least: 170px"></div>
<section id="time-section">
  <header><h2>Timeline and memory</h2><p>Drag to zoom. Point at anything for its details.</p>
    <button id="reset" style="visibility: hidden">Show all</button></header>
  <canvas id="time" role="img" aria-label="Kernels, DMAs and buffers over time"></canvas>
  <div class="legends"><div id="causes" class="legend"></div><div id="roles" class="legend"></div></div>
</section>
<div class="row" style="--least: 440px">
  <section id="limits-section">
    <header><h2>What limits the speed</h2><p>Each cycle counts once.</p></header>
    <div class="scroll"><table id="limits"></table></div>
  </section>
  <section id="curve-section">
    <header><h2>SRAM against cycles</h2><p>Give --arena-cache-size to choose another plan.</p></header>
    <canvas id="curve" role="img" aria-label="The cycles of the best plan for each amount of SRAM"></canvas>
  </section>
</div>
<section id="cpu-section">
  <header><h2>On the CPU</h2><p>Their own time is not in the estimate.</p></header>
  <div class="scroll"><table id="cpu"></table></div>
</section>
<section id="inexact-section"><header><h2>Not bit-exact</h2></header><table id="inexact"></table></section>
<section>
  <header><h2>Layers</h2><p>The source model's operators. Choose one to find it in the timeline.</p>
    <input id="filter" type="search" placeholder="Filter" aria-label="Filter the layers"></header>
  <div class="scroll"><table id="layers"></table></div>
  <button id="more"></button>
</section>
</main>
<footer id="footer"></footer>
<div id="tip" hidden></div>
)html";

}  // namespace detail

/// `facts` is JSON without a `<`. The script only ever sets a name as text.
inline std::string report_page(std::string_view facts) {
  return std::string(detail::page_markup)
      .append(R"(<script id="facts" type="application/json">)")
      .append(facts)
      .append("</script>\n<script>\n'use strict';")
      .append(detail::page_script)
      .append(detail::page_charts)
      .append("</script>\n</html>\n");
}

}  // namespace npuc::cli
