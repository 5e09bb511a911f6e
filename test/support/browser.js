import { pathToFileURL } from 'node:url';
import { chromium } from 'playwright-core';
import { onPath } from '../../src/nsys/locations.js';
import { needPeer } from './peers.js';

const findChromium = () => ['chromium', 'chromium-browser', 'google-chrome'].flatMap(onPath)[0];

export function launchChromium(executablePath = findChromium()) {
  return chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic'] });
}

/** For a `before` hook. Close what it gives in an `after` hook. */
export function needBrowser(context) {
  return launchChromium(needPeer(context, 'chromium', findChromium()));
}

/** Opens a file. The page gets `requested`, for anything else that it loads, and `complaints`, from its console. */
export async function openPage(browser, path, { hash = '', ...options } = {}) {
  const page = await browser.newPage({ viewport: { width: 1360, height: 1000 }, offline: true, ...options });
  const url = pathToFileURL(path).href;
  Object.assign(page, { requested: [], complaints: [] });
  page.on('request', (request) => request.url().split('#')[0] !== url && page.requested.push(request.url()));
  page.on('console', (message) => page.complaints.push(message.text()));
  page.on('pageerror', (error) => page.complaints.push(error.message));
  await page.goto(url + hash);
  await page.locator('#range:not(:empty)').waitFor();
  return page;
}
