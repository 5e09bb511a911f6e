/** The page's own style sheet. Its script reads the colours from here too. */
export const STYLE = /* css */ `
:root {
  color-scheme: light dark;
  --page: #f6f7f9; --card: #ffffff; --ink: #1c2330; --soft: #5b6575; --rule: #dde1e8;
  --accent: #1f63c6; --warning: #b4460b; --warning-page: #fdf0e4;
  --lines: #1f63c6 #d9600f #14875a #b83290 #6f4fd0 #9a7400 #0b8799 #cf2f3b #5d7d12 #8a5a3c #56657f #e072a8;
  --heat: #eef2f7 #a9cbec #4f8fd6 #6a3fb0 #b3123f;
  --side: 300px;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #12151b; --card: #1b2029; --ink: #e4e8ef; --soft: #9aa5b6; --rule: #303846;
    --accent: #6fadff; --warning: #ffab66; --warning-page: #3a2816;
    --lines: #6fadff #ff9d54 #4fd19b #f27fd0 #ab94ff #e6c34a #4fd0e0 #ff7580 #a8cf55 #cf9f7f #a3b1c9 #ffc0dc;
    --heat: #232b39 #274f8a #7a52c0 #f0705a #ffe27a;
  }
}
@media (max-width: 800px) { :root { --side: 140px; } }
* { box-sizing: border-box; }
body { margin: 0 auto; padding: 20px 24px 48px; max-width: 1500px; background: var(--page); color: var(--ink);
  font: 14px/1.4 system-ui, sans-serif; overflow-wrap: anywhere; }
h1 { margin: 0; font-size: 22px; }
h2 { margin: 24px 0 8px; font-size: 17px; }
ul { margin: 0; padding: 0; list-style: none; }
header p { margin: 2px 0; }
button, select { font: inherit; color: inherit; background: var(--card); border: 1px solid var(--rule);
  border-radius: 5px; padding: 2px 8px; cursor: pointer; }
button:disabled { opacity: .5; cursor: default; }
.note { color: var(--soft); font-weight: normal; }
p.note { margin: 4px 0; }
header .banner { margin-top: 8px; padding: 5px 10px; border-radius: 6px; background: var(--warning-page); color: var(--warning); }
.card { background: var(--card); border: 1px solid var(--rule); border-radius: 8px; padding: 10px 14px; }
#findings { padding: 0; overflow: hidden; }
article { display: grid; grid-template-columns: var(--side) minmax(0, 1fr); align-items: center; column-gap: 10px;
  padding: 6px 10px; border-left: 4px solid transparent; }
article + article { box-shadow: 0 -1px var(--rule); }
article h3 { margin: 0; font-size: 12.5px; font-weight: normal; color: var(--soft); }
article p { margin: 0; font-size: 16px; font-weight: 600; }
article li { font-size: 13px; }
article.warning { border-left-color: var(--warning); }
article.warning p, strong { color: var(--warning); }
article li, .events li { padding-left: 76px; }
button.moment { float: left; width: 68px; margin-left: -76px; text-align: right; white-space: nowrap;
  border: 0; padding: 0; background: none; color: var(--accent); text-decoration: underline; }
.events li { margin: 2px 0; }
nav { position: sticky; top: 0; z-index: 200; display: flex; flex-wrap: wrap; gap: 4px 14px; align-items: center;
  margin: 12px 0 -14px; padding: 8px 0; background: var(--page); }
#range { margin-left: auto; font-variant-numeric: tabular-nums; }
h2 select { margin-left: 10px; font-size: 14px; font-weight: normal; }
details { margin-bottom: 10px; }
summary { font-weight: 600; cursor: pointer; }
figure { display: grid; grid-template-columns: var(--side) minmax(0, 1fr); margin: 0; }
details figure { margin-top: 8px; padding-top: 8px; border-top: 1px solid var(--rule); min-height: 160px; }
figcaption { min-width: 0; font-size: 12.5px; }
figcaption h4 { margin: 0 0 2px; font-size: 14px; }
figcaption span, .heat-label { overflow: hidden; white-space: nowrap; text-overflow: ellipsis; }
.entry { display: flex; align-items: center; gap: 6px; width: 100%; border: 0; padding: 0; text-align: left; }
.entry i { flex: none; width: 12px; height: 3px; }
.entry output { margin-left: auto; white-space: nowrap; font-variant-numeric: tabular-nums; }
.entry[aria-pressed="false"] { opacity: .4; }
.heat-label { height: 18px; line-height: 18px; padding-left: 10px; margin-right: -56px; }
.heat-label.group { padding: 0; font-weight: 600; }
#heat-key { display: flex; align-items: center; gap: 6px; justify-content: end; font-size: 12.5px; }
#heat-key i { width: 120px; height: 10px; }
.uplot { font: inherit; }
.u-select { background: color-mix(in srgb, var(--accent) 22%, transparent); }
#tip { position: fixed; z-index: 300; max-width: 420px; padding: 4px 8px; font-size: 12.5px; white-space: pre-line;
  pointer-events: none; background: var(--ink); color: var(--page); border-radius: 5px; }
.scrolls { max-height: 560px; overflow: auto; }
table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: 2px 8px; text-align: right; white-space: nowrap; }
th:first-child, td:first-child { text-align: left; }
thead th { font-weight: normal; color: var(--soft); }
tbody th { padding: 6px 0 2px; border-top: 1px solid var(--rule); }
.tree li { margin-left: calc(var(--depth) * 22px); padding: 1px 0 1px 8px; border-left: 2px solid var(--rule); }
.link { color: var(--accent); }
`;
