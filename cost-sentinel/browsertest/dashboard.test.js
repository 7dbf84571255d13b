import assert from 'node:assert/strict'
import { test } from 'node:test'

import { openDashboard, words } from './browser.js'
import { startHermes } from './hermes.js'

// With $HERMES_WEB_DIST, this runs on the real dashboard instead of the stand-in.
const real = Boolean(process.env.HERMES_WEB_DIST)

test(`the tab works in the ${real ? 'real' : 'stand-in'} dashboard`, async t => {
  const hermes = await startHermes(t, { real })
  hermes.recordWeek()
  hermes.cli('set', '3')
  const { button, inspect, page, pane, poll, ringShows, rows, section, shows } = await openDashboard(t, hermes)
  await ringShows(3.12)
  assert.deepEqual(await rows('By job'), ['Morning digest $6.44'])
  const top = async name => (await section(name).boundingBox()).y
  assert.equal(await top('By day'), await top('Budget'))
  assert.equal(await page.evaluate(() => typeof Pane), 'undefined')

  await button('Block').click()
  await shows('Blocked: requests are refused')
  assert.equal(hermes.admits({ profile: 'work', platform: 'cron', session_id: 'cron_ab12_20270102_070000' }), false)
  await poll()
  await shows('1 request refused today')
  await inspect('dashboard')
  await pane.getByRole('textbox', { name: 'Daily limit' }).fill('-1')
  await button('Set').click()
  await shows('"-1" is negative')
  await button('Allow $2 more').click()
  await shows('Over budget')
  assert.equal(hermes.admits({}), true)
  await page.setViewportSize({ width: 390, height: 900 })
  await inspect('dashboard-phone')

  hermes.cli('scope', 'profile')
  const work = await openDashboard(t, hermes, '?profile=work')
  assert.match(await words(work.pane.getByRole('figure')), /\$0\.83 of \$3 Today · work$/)
})
