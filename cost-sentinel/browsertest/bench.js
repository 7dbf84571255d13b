// Times what a user waits for through REST and in the browser. ../bench runs it on a large ledger, in $BENCH_HOME.
import assert from 'node:assert/strict'
import { test } from 'node:test'

import { openDashboard, openDesktop } from './browser.js'
import { startHermes } from './hermes.js'

const ROUNDS = 11

// Prints the median time of a job, which gets the number of its round. The preparation is not timed.
async function time(name, job, prepare = () => {}) {
  const times = []
  for (let round = 0; round < ROUNDS; round++) {
    await prepare(round)
    const start = performance.now()
    await job(round)
    times.push(performance.now() - start)
  }
  const median = times.toSorted((a, b) => a - b)[Math.floor(ROUNDS / 2)]
  console.log(`${name.padEnd(50)}${median.toFixed(1).padStart(7)} ms`)
}

test('through REST and in the browser', async t => {
  const hermes = await startHermes(t, { existingHome: process.env.BENCH_HOME })
  const request = (path, body) => async () => assert.equal((await hermes.request(path, body))[0], 200)
  await time('GET /summary', request('/summary'))
  await time('GET /summary?sessions=20, as the pane asks', request('/summary?sessions=20'))
  await time('GET /summary?days=90', request('/summary?days=90'))
  await time('GET /budget', request('/budget'))
  await time('POST /budget, one limit', request('/budget', { daily_limit_usd: 1_000_000 }))

  for (const [name, open] of [['dashboard tab', openDashboard], ['Desktop pane', openDesktop]]) {
    const { page, pane } = await open(t, hermes)
    // This looks at every frame, where a locator's own wait would look less and less often.
    const shows = text => page.waitForFunction(text => document.querySelector('figure')?.innerText.includes(text), text)
    const field = pane.getByRole('textbox', { name: 'Daily limit' })
    await time(`${name}: load the page and show the spend`, () => page.reload().then(() => shows('Today')))
    await time(`${name}: set a limit and show it`,
      round => page.keyboard.press('Enter').then(() => shows(`of $${900 + round}`)),
      round => field.fill(`${900 + round}`))
  }
  hermes.cli('set', '1000000')
})
