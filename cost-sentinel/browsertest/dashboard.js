// Stands in for Hermes's web dashboard: it offers the plugin SDK, loads the manifest's script and shows its tab.
import React from 'react'
import { createRoot } from 'react-dom/client'

async function fetchJSON(url, options) {
  const response = await fetch(url, options)
  if (response.ok) return response.json()
  throw new Error(`${response.status}: ${await response.text()}`)
}

const tabs = new Map()
window.__HERMES_PLUGIN_SDK__ = { React, fetchJSON }
window.__HERMES_PLUGINS__ = { register: (name, component) => tabs.set(name, component) }

const { name, entry } = await fetchJSON('/dashboard-plugins/cost-sentinel/manifest.json')
const script = document.createElement('script')
script.src = `/dashboard-plugins/${name}/${entry}`
script.onload = () => createRoot(document.querySelector('main')).render(React.createElement(tabs.get(name)))
document.body.append(script)
