// Makes receipts and checkers with the real binary, in scratch homes that publish nothing.
import { execFileSync } from 'node:child_process'
import { copyFileSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'

export const here = path => fileURLToPath(new URL(path, import.meta.url))

const scratch = mkdtempSync(join(tmpdir(), 'checker-test-'))
process.on('exit', () => rmSync(scratch, { recursive: true }))

// A file is what Playwright takes for a file input.
export const file = (name, content) => ({ name, mimeType: 'application/octet-stream', buffer: Buffer.from(content) })

export const call = (tool, args, result, status = 'ok') => ({ tool, args, result, status })

export function newSender(calls) {
  const home = mkdtempSync(join(scratch, 'home-'))
  copyFileSync(here('../examples/config.yaml'), join(home, 'config.yaml'))
  const options = { cwd: home, env: { PATH: process.env.PATH, HOME: home, HERMES_HOME: home }, encoding: 'utf8' }
  const run = (args, input) => execFileSync(here('../../bin/zambo-receipts'), args, { ...options, input })
  const event = ({ tool, args, result, status }, i) => ({
    hook_event_name: 'post_tool_call', session_id: 'session', tool_name: tool, tool_input: args,
    extra: { event_id: `${i}`, tool_call_id: `${i}`, duration_ms: 12, result, status }
  })
  const events = calls.map((call, i) => JSON.stringify(event(call, i)) + '\n').join('')
  run(['hook'], events)
  execFileSync('python3', [here('../examples/history.py')], { ...options, input: events })

  return {
    checker(...flags) {
      run(['checker', '--out', 'checker.html', ...flags])
      return join(home, 'checker.html')
    },
    wrap(name, flags = [], attachments = []) {
      for (const { name, buffer } of attachments) writeFileSync(join(home, name), buffer)
      run(['wrap', '--out', name, ...flags, ...attachments.map(({ name }) => `--attach=${name}`)])
      return { ...file(name, readFileSync(join(home, name))), path: join(home, name) }
    }
  }
}
