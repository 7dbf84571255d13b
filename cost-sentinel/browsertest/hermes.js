// A scratch Hermes home with the plugin installed by the real binary, and its backend running.
import { execFileSync, spawn } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'

export const here = name => fileURLToPath(new URL(name, import.meta.url))

// A zone where it is now early afternoon, so that no test runs across midnight.
function middayZone() {
  const hoursAhead = 13 - new Date().getUTCHours()
  return `Etc/GMT${hoursAhead > 0 ? '-' : '+'}${Math.abs(hoursAhead)}`
}

export async function startHermes(t) {
  const home = mkdtempSync(join(tmpdir(), 'cost-sentinel-'))
  const env = { PATH: process.env.PATH, HOME: home, HERMES_HOME: home }
  const run = (args, input) => execFileSync(here('../../bin/cost-sentinel'), args, { env, input, encoding: 'utf8' })
  const cli = (...args) => JSON.parse(run(['--json', ...args]))
  for (const dir of [home, join(home, 'profiles/work')]) {
    mkdirSync(dir, { recursive: true })
    writeFileSync(join(dir, 'config.yaml'), `timezone: ${middayZone()}\nplugins:\n  enabled: [cost-sentinel]\n`)
  }
  cli('install', '--all-profiles')

  const server = spawn(process.env.PYTHON ?? 'python3', [here('serve.py')], {
    env: { ...process.env, HERMES_HOME: home },
    stdio: ['ignore', 'pipe', 'inherit']
  })
  const exited = once(server, 'exit')
  const stop = () => (server.kill('SIGKILL'), exited)
  t.after(() => stop().then(() => rmSync(home, { recursive: true })))
  const [port] = await Promise.race([once(server.stdout, 'data'), exited.then(() => Promise.reject(new Error('serve.py ended')))])

  // Books a call. With usd, that is Hermes's figure; without, the binary prices the tokens.
  function call({ model = 'claude-sonnet-4-5', usd, tokens = 1000, daysAgo = 0, profile = 'default', ...more }) {
    const extra = {
      event_id: randomUUID(),
      model,
      ended_at: Date.now() / 1000 - daysAgo * 86_400,
      usage: { input_tokens: tokens },
      cost: usd === undefined ? undefined : { amount_usd: String(usd), status: 'estimated', source: 'official_docs_snapshot' },
      ...more
    }
    const reply = run(['hook', '-p', profile], JSON.stringify({ hook_event_name: 'post_api_request', session_id: profile, extra }))
    if (JSON.parse(reply).error) throw new Error(reply)
  }

  return {
    home,
    cli,
    call,
    stop,
    origin: `http://127.0.0.1:${Number(port)}`,
    pluginDir: join(home, 'plugins/cost-sentinel'),
    damageLedger() {
      const ledger = join(home, 'plugin-data/cost-sentinel/fleet.db')
      rmSync(`${ledger}-wal`, { force: true })
      writeFileSync(ledger, 'not a database\n'.repeat(100))
    }
  }
}
