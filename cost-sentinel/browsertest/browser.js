// Opens a home's installed pane in headless Chromium, in Desktop or in the web dashboard.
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

export const words = async locator => (await locator.innerText()).replace(/\s+/g, ' ').trim()

// Serves a page's script, bundled, as /app.js.
async function serveApp(page, hermes, entry) {
  const { outputFiles } = await build({
    entryPoints: [here(entry)],
    alias: {
      'installed-plugin': join(hermes.pluginDir, 'desktop/plugin.js'),
      '@hermes/plugin-sdk': here('desktop/sdk.js')
    },
    nodePaths: [here('node_modules')],
    bundle: true,
    format: 'esm',
    write: false
  })
  await page.route('**/app.js', route => route.fulfill({ body: outputFiles[0].text, contentType: 'text/javascript' }))
}

// Polling waits for poll(), so that a test can tell which way a refresh came.
function holdIntervals() {
  const held = new Map()
  let last = 0
  window.setInterval = (tick, ms) => (held.set(++last, { tick, ms }), last)
  window.clearInterval = id => held.delete(id)
  window.poll = () => [...held.values()].map(({ tick, ms }) => (tick(), ms))
}

// The test fails if the page throws or logs a complaint. Failed requests are what some tests are about.
async function newPage(t, options) {
  const page = await browser.newPage(options)
  const complaints = []
  page.on('pageerror', error => complaints.push(error.message))
  page.on('console', message => {
    const complaint = ['error', 'warning'].includes(message.type())
    if (complaint && !message.text().startsWith('Failed to load resource')) complaints.push(message.text())
  })
  t.after(() => page.close().then(() => assert.deepEqual(complaints, [])))
  await page.addInitScript(holdIntervals)
  return page
}

async function drive(page) {
  const pane = page.locator('.cs-pane')
  await pane.getByRole('heading').first().waitFor()
  const section = name => pane.getByRole('region', { name })
  return {
    page,
    pane,
    section,
    rows: async name => Promise.all((await section(name).getByRole('listitem').all()).map(words)),
    button: name => pane.getByRole('button', { name, exact: true }),
    shows: text => pane.getByText(text).first().waitFor(),
    ringShows: usd => pane.locator(`figure data[value="${usd}"]`).waitFor(),
    poll: () => page.evaluate(() => window.poll()),

    // Checks that nothing sticks out, and with $SCREENSHOTS saves the state there, light and dark.
    async inspect(name) {
      assert.equal(await pane.evaluate(element => element.scrollWidth - element.clientWidth), 0)
      for (const colorScheme of process.env.SCREENSHOTS ? ['light', 'dark'] : []) {
        await page.emulateMedia({ colorScheme })
        await page.locator('body').screenshot({ path: join(process.env.SCREENSHOTS, `${name}-${colorScheme}.png`) })
      }
    }
  }
}

export async function openDesktop(t, hermes) {
  const page = await newPage(t, { viewport: { width: 260, height: 400 }, deviceScaleFactor: 2 })
  await serveApp(page, hermes, 'desktop/app.js')
  await page.route(`${hermes.origin}/`, route => route.fulfill({ path: here('desktop/index.html') }))
  await page.goto(hermes.origin)
  const broadcast = times => {
    for (let n = 0; n < times; n++) dispatchEvent(new Event('plugin.cost-sentinel.cost.updated'))
  }
  return {
    ...(await drive(page)),
    chip: page.getByRole('contentinfo'),
    broadcast: (times = 1) => page.evaluate(broadcast, times)
  }
}

// Like the real dashboard, the stand-in starts from no styling at all.
const CSS_RESET = `* { box-sizing: border-box; margin: 0; padding: 0; border: 0 solid }
  body { padding: 16px; font-family: system-ui } ol, ul { list-style: none }
  button, input { font: inherit; color: inherit; background: none }`

export async function openDashboard(t, hermes, query = '') {
  const page = await newPage(t, { viewport: { width: 1440, height: 1100 } })
  if (!hermes.real) {
    const body = `<!doctype html><meta charset="utf-8"><style>${CSS_RESET}</style>
      <main></main><script type="module" src="/app.js"></script>`
    await serveApp(page, hermes, 'dashboard.js')
    await page.route(/\d\/cost-sentinel/, route => route.fulfill({ body, contentType: 'text/html' }))
  }
  await page.goto(`${hermes.origin}/cost-sentinel${query}`)
  return drive(page)
}
