import assert from 'node:assert/strict'
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'

import { openDesktop } from './browser.js'
import { here, startHermes } from './hermes.js'

const words = async locator => (await locator.innerText()).replace(/\s+/g, ' ').trim()
const rows = async (pane, title) => Promise.all((await pane.getByRole('region', { name: title }).getByRole('listitem').all()).map(words))

// Today: $3.12 in all, $0.42 of it assumed, and $2.29 in the default profile.
function bookWeek({ call }) {
  call({ usd: 1.87 })
  call({ model: 'gpt-5.4-mini', usd: 0.83, profile: 'work' })
  call({ model: 'acme-70b', tokens: 140_000 })
  call({ model: 'llama3:8b', base_url: 'http://localhost:11434/v1' })
  call({ usd: 2.4, daysAgo: 1 })
  call({ model: 'claude-opus-4-6', usd: 5.61, daysAgo: 2, profile: 'work' })
  call({ usd: 1.15, daysAgo: 3 })
  call({ model: 'gemini-2.5-flash', usd: 0.38, daysAgo: 5 })
  call({ usd: 3.3, daysAgo: 6 })
}

async function start(t, ...commands) {
  const hermes = await startHermes(t)
  bookWeek(hermes)
  for (const command of commands) hermes.cli(...command.split(' '))
  return { ...hermes, ...(await openDesktop(t, hermes)) }
}

test("plugin.js passes the rules of Desktop's loader", () => {
  const source = readFileSync(here('../plugin/desktop/plugin.js'), 'utf8')
  // The loader of 0.20.3 takes any quote after "from" or "import" for an import, even in a sentence.
  const imports = [...source.matchAll(/(?:from|import)[\s(]*['"]([^'"]*)/g)].map(match => match[1])
  assert.deepEqual(imports, ['@hermes/plugin-sdk', 'react'])
  assert.doesNotMatch(source, /\beval\(|new Function|import\(|<script|document\.|innerHTML/i)
  const theme = readFileSync(here('desktop/index.html'), 'utf8')
  for (const variable of source.match(/--ui-[a-z-]+/g)) assert.ok(theme.includes(`${variable}:`), variable)
  assert.doesNotMatch(source, /#[0-9a-f]{3,8}\b|rgb\(/i)
})

test('the pane and the chip show the report', async t => {
  const { chip, cli, inspect, pane, ringShows } = await start(t, 'set 5', 'set 1000 --per month', 'block')
  await ringShows(cli('report').spend_usd)
  assert.equal(await words(pane.getByRole('figure')), '62% $3.12 of $5 Today · all profiles')
  assert.equal(await words(chip), '$3.12 / $5')
  assert.match(await words(pane.getByRole('table')), /^Spent Projected Today \$3\.12 \$5\.\d\d assumed \$0\.42 This month \$/)
  assert.deepEqual((await rows(pane, 'By day')).map(day => day.slice(4)), ['$3.30', '$0.38', '–', '$1.15', '$5.61', '$2.40', '$3.12'])
  assert.deepEqual(await rows(pane, 'By profile'), ['default $9.52', 'work $6.44'])
  assert.deepEqual(await rows(pane, 'By model'), [
    'claude-sonnet-4-5 $8.72', 'claude-opus-4-6 $5.61', 'gpt-5.4-mini $0.83', 'acme-70b assumed $0.42', 'gemini-2.5-flash $0.38'
  ])
  await inspect('ok')
  await pane.getByRole('button', { name: 'Show 1 more' }).click()
  assert.equal((await rows(pane, 'By model')).at(-1), 'llama3:8b local $0.00')
})

test("a day's bar stands against the limit's line", async t => {
  const { pane } = await start(t, 'set 2.4')
  const days = pane.getByRole('region', { name: 'By day' })
  const line = await days.locator('.cs-column .cs-limit').boundingBox()
  const rise = async index => line.y + 1 - (await days.getByRole('listitem').nth(index).locator('.cs-fill').boundingBox()).y
  assert.ok(Math.abs(await rise(5)) < 1, '$2.40 meets it')
  assert.ok((await rise(4)) > 20 && (await rise(3)) < -10, '$5.61 crosses it and $1.15 stays below')
})

test('a new call shows without a reload, by event and by polling', async t => {
  const { broadcast, call, chip, page, poll, ringShows } = await start(t, 'set 5')
  let requests = 0
  page.on('request', () => requests++)
  call({ usd: 0.5 })
  await broadcast(200)
  await ringShows(3.62)
  assert.equal(requests, 1)

  call({ usd: 0.5, profile: 'work' })
  assert.ok((await poll()).every(ms => ms === 10_000))
  await ringShows(4.12)
  await chip.getByText('$4.12 / $5').waitFor()

  await page.evaluate(() => window.disablePlugin())
  assert.deepEqual(await poll(), [])
})

test('each control changes the ledger, by keyboard alone', async t => {
  const { cli, inspect, page, pane, poll, ringShows, shows } = await start(t)
  const { keyboard } = page
  async function tabTo(role, name) {
    const target = pane.getByRole(role, { name, exact: true })
    for (let presses = 0; !(await target.evaluate(element => element === document.activeElement)); presses++) {
      assert.ok(presses < 30, `Tab never reaches ${name}`)
      await keyboard.press('Tab')
    }
    return target
  }
  async function setLimit(name, text) {
    await tabTo('textbox', name)
    await keyboard.press('ControlOrMeta+A')
    await keyboard.press('Delete')
    await keyboard.type(text)
    await poll()
    await keyboard.press('Enter')
    await pane.getByRole('button', { name: /^(Set|Remove)$/ }).waitFor({ state: 'detached' })
  }
  async function choose(name) {
    const button = await tabTo('button', name)
    assert.equal(await button.evaluate(element => getComputedStyle(element).outlineStyle), 'solid')
    await keyboard.press('Space')
    await pane.getByRole('button', { name, pressed: true }).waitFor()
  }

  await tabTo('button', 'Set a limit')
  await keyboard.press('Enter')
  await keyboard.type('1,000\n')
  await shows('"1,000" has a comma')
  assert.equal(cli('report').daily_limit_usd, 0)
  await inspect('refused')
  await keyboard.press('Escape')
  assert.equal(await pane.getByLabel('Daily limit').inputValue(), '')

  for (const [name, key] of [['Daily limit', 'daily_limit_usd'], ['Monthly limit', 'monthly_limit_usd'], ['Session limit', 'session_limit_usd']]) {
    await setLimit(name, '$1234.505')
    assert.equal(cli('report')[key], 1234.505)
    assert.equal(await pane.getByRole('textbox', { name }).inputValue(), '1234.505')
    await setLimit(name, '')
    assert.equal(cli('report')[key], 0)
  }
  for (const mode of ['Block', 'Off', 'Warn']) {
    await choose(mode)
    assert.equal(cli('report').enforce, mode.toLowerCase())
  }
  for (const [scope, usd] of [['Profile', 2.29], ['Fleet', 3.12]]) {
    await choose(scope)
    const { scope: stored, spend_usd } = cli('report')
    assert.deepEqual([stored, spend_usd], [scope.toLowerCase(), usd])
    await ringShows(usd)
  }
})

test('each state of the budget has its own words and icon', async t => {
  const { chip, cli, inspect, pane, poll, shows } = await start(t)
  const icons = new Set()
  for (const [state, command, headline, chipText] of [
    ['no-limit', 'set 0', 'No limit is set', ''],
    ['calm', 'set 20', 'Within budget', '$3.12 / $20'],
    ['near', 'set 3.5', 'Daily limit is near', '$3.12 / $3.50 89%'],
    ['over', 'set 3', 'Daily limit is reached', '$3.12 / $3 over'],
    ['blocked', 'block', 'Requests are blocked', '$3.12 / $3 blocked']
  ]) {
    cli(...command.split(' '))
    await poll()
    await shows(headline)
    assert.equal(await words(chip), chipText)
    icons.add(await pane.locator('.cs-banner path').getAttribute('d'))
    await inspect(state)
  }
  assert.equal(icons.size, 5)

  await pane.getByRole('button', { name: 'Raise limit' }).click()
  assert.equal(await pane.locator(':focus').getAttribute('name'), 'daily_limit_usd')
  await pane.getByRole('button', { name: 'Resume today' }).click()
  await shows('paused until the day ends')
  assert.equal(cli('report').resumed_today, true)
  await inspect('resumed')
  await pane.getByRole('button', { name: 'Block again' }).click()
  await shows('Requests are blocked')
  assert.equal(cli('report').state, 'blocked')
})

test('the ring moves to the month when that is what blocks', async t => {
  const { chip, cli, inspect, pane, ringShows, shows } = await start(t, 'set 50', 'set 3 --per month', 'set 2 --per session', 'block')
  await ringShows(cli('report').month_spend_usd)
  await shows('The monthly limit is reached')
  assert.match(await words(chip), /\/ \$3 this month blocked$/)
  assert.match(await words(pane.getByRole('list', { name: 'Other limits' })), /^Daily limit \$3\.12 of \$50 Session limit reached \S+ of \$2$/)
  await inspect('month')
})

test('with no data the pane says what will come, and which profiles it cannot see', async t => {
  const hermes = await startHermes(t)
  const { chip, inspect, poll, ringShows, shows } = await openDesktop(t, hermes)
  await shows('No calls in 7 days')
  await ringShows(0)
  assert.equal(await words(chip), '')
  await inspect('no-data')

  mkdirSync(join(hermes.home, 'profiles/lab'))
  writeFileSync(join(hermes.home, 'profiles/lab/config.yaml'), '{}\n')
  hermes.cli('set', '2', '--per', 'session')
  await poll()
  await shows('Not covered: lab')
  assert.equal(await words(chip), '$0.00 / $2 top session')
  await inspect('uncovered')

  hermes.call({ usd: 2 })
  await poll()
  await chip.getByText('over', { exact: true }).waitFor()
})

// A joined install needs PostgreSQL, so this alone adds to the binary's answer on its way.
test('machines show once joined, and so does a database that is out of reach', async t => {
  const { cli, inspect, page, pane, poll, shows } = await start(t, 'set 5')
  const report = cli('report')
  const by_machine = report.by_profile.map((line, index) => ({ ...line, machine: ['laptop', 'server'][index] }))
  const fleet = { machine: 'laptop', stale: true, synced_at: report.generated_at - 600 }
  await page.route('**/summary', route => route.fulfill({ json: { ...report, by_machine, fleet } }))
  await poll()
  await shows('The shared database is out of reach')
  await shows('Today · all machines')
  assert.deepEqual(await rows(pane, 'By machine'), ['laptop $9.52', 'server $6.44'])
  await inspect('machines')
})

test('names stay text, and nothing outgrows the pane', async t => {
  const { broadcast, call, inspect, page, pane, shows } = await start(t, 'set 12000')
  const name = '<img src=x onerror="window.ran = true">'
  call({ model: name, provider: name, usd: 40 })
  call({ model: 'm'.repeat(200), usd: 123_456.78 })
  await broadcast()
  await shows(name)
  assert.equal(await pane.locator('img').count(), 0)
  assert.equal(await page.evaluate(() => window.ran), undefined)
  await inspect('extreme')
})

test('when the backend fails the pane says why, and recovers', async t => {
  const { chip, inspect, page, pane, pluginDir, poll, ringShows, shows, stop } = await start(t, 'set 5')
  const pathFile = join(pluginDir, 'binary-path')
  const path = readFileSync(pathFile)
  writeFileSync(pathFile, '/missing/cost-sentinel')
  await poll()
  await shows('Spend is not updating')
  await shows('cost-sentinel install')
  await ringShows(3.12)
  assert.equal(await words(chip), '$3.12 / $5 stale')
  await inspect('stale')

  writeFileSync(pathFile, path)
  await pane.getByRole('button', { name: 'Try again' }).click()
  await shows('Within budget')

  await page.route('**/summary', route => route.fulfill({ status: 404, json: { detail: 'Plugin not found' } }), { times: 1 })
  await page.reload()
  await shows('hermes plugins enable cost-sentinel')
  await stop()
  await poll()
  await shows('Hermes is not answering')
  assert.equal(await words(chip), 'spend unavailable')
  await inspect('down')
})

test('a damaged ledger leaves a way out of block mode', async t => {
  const { damageLedger, home, inspect, page, pane, shows } = await start(t, 'set 5', 'block')
  damageLedger()
  await page.reload()
  await shows('fleet.db')
  await inspect('damaged')
  await pane.getByRole('button', { name: 'Stop blocking' }).click()
  await shows('Mode is now warn')
  assert.match(readFileSync(join(home, 'plugin-data/cost-sentinel/mode'), 'utf8'), /warn/)
})
