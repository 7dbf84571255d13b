// Opens a home's installed plugin.js in headless Chromium, inside the stand-in for Desktop.
import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { join } from 'node:path'
import { after } from 'node:test'

import { build } from 'esbuild'
import { chromium } from 'playwright-core'

import { here } from './hermes.js'

const browser = await chromium.launch({
  executablePath: execFileSync('sh', ['-c', 'command -v chromium'], { encoding: 'utf8' }).trim(),
  args: ['--disable-quic']
})
after(() => browser.close())

async function bundle(hermes) {
  const { outputFiles } = await build({
    entryPoints: [here('desktop/app.js')],
    alias: { 'installed-plugin': join(hermes.pluginDir, 'desktop/plugin.js'), '@hermes/plugin-sdk': here('desktop/sdk.js') },
    nodePaths: [here('node_modules')],
    bundle: true,
    format: 'esm',
    write: false
  })
  return outputFiles[0].text
}

// Polling waits for poll(), so that a test can tell which way a refresh came.
function holdIntervals() {
  const held = new Map()
  let last = 0
  window.setInterval = (tick, ms) => (held.set(++last, { tick, ms }), last)
  window.clearInterval = id => held.delete(id)
  window.poll = () => [...held.values()].map(({ tick, ms }) => (tick(), ms))
}

export async function openDesktop(t, hermes) {
  const page = await browser.newPage({ viewport: { width: 260, height: 400 }, deviceScaleFactor: 2 })
  const complaints = []
  page.on('pageerror', error => complaints.push(error.message))
  page.on('console', message => {
    if (['error', 'warning'].includes(message.type()) && !message.text().startsWith('Failed to load resource')) complaints.push(message.text())
  })
  t.after(() => page.close().then(() => assert.deepEqual(complaints, [])))

  const body = await bundle(hermes)
  await page.route(`${hermes.origin}/`, route => route.fulfill({ path: here('desktop/index.html') }))
  await page.route(`${hermes.origin}/app.js`, route => route.fulfill({ body, contentType: 'text/javascript' }))
  await page.addInitScript(holdIntervals)
  await page.goto(hermes.origin)
  const pane = page.getByRole('main')
  await pane.getByRole('heading').first().waitFor()

  return {
    page,
    pane,
    chip: page.getByRole('contentinfo'),
    shows: text => pane.getByText(text).first().waitFor(),
    ringShows: usd => pane.locator(`figure data[value="${usd}"]`).waitFor(),
    poll: () => page.evaluate(() => window.poll()),
    broadcast: (times = 1) =>
      page.evaluate(times => Array.from({ length: times }, () => dispatchEvent(new Event('plugin.cost-sentinel.cost.updated'))), times),

    // Checks that nothing sticks out, and with $SCREENSHOTS saves the state there, light and dark.
    async inspect(name) {
      assert.equal(await pane.evaluate(element => element.scrollWidth), 260)
      for (const colorScheme of process.env.SCREENSHOTS ? ['light', 'dark'] : []) {
        await page.emulateMedia({ colorScheme })
        await page.locator('body').screenshot({ path: join(process.env.SCREENSHOTS, `${name}-${colorScheme}.png`) })
      }
    }
  }
}
