-- Turns binaries, .cu and .ptx files into editable SASS.
local assembly = require('warpsmith.assembly')
local buffers = require('warpsmith.buffers')
local compiled = require('warpsmith.compiled')
local server = require('warpsmith.server')

local M = {}

---@class warpsmith.Kernel
---@field id string|integer
---@field name string
---@field label string The name, or just what tells a long one from the others
---@field arch string
---@field bytes integer
---@field registers integer

---@param client vim.lsp.Client
---@param path string
---@param id string|integer|nil
local function extract(client, path, id)
  server.request(client, 'warpsmith/extract', { uri = vim.uri_from_fname(path), id = id }, function(result)
    buffers.open_source(vim.fs.dirname(path), result.name, result.text)
  end)
end

--- Fills `buf` with the kernels of a binary, one a line; Enter opens one.
---@param buf integer
---@param path string
function M.list_kernels(buf, path)
  local function show(text)
    buffers.fill_view(buf, buffers.lines_of(text))
  end
  show('Reading kernels...')
  local started, client = pcall(server.for_path, path)
  if not started then
    return show(client)
  end
  ---@param kernels warpsmith.Kernel[]
  server.request(client, 'warpsmith/kernels', { uri = vim.uri_from_fname(path) }, function(kernels)
    if not vim.api.nvim_buf_is_loaded(buf) then
      return
    end
    local lines = { #kernels > 0 and 'Enter opens a kernel as source.' or 'This holds no compiled GPU kernel.', '' }
    local header = #lines
    for _, kernel in ipairs(kernels) do
      local name = kernel.label == kernel.name and kernel.name or kernel.label .. '    ' .. kernel.name
      name = name:gsub('%c', '?')
      lines[#lines + 1] = ('%-8s %3d registers %7d bytes  %s'):format(kernel.arch, kernel.registers, kernel.bytes, name)
    end
    buffers.fill_view(buf, lines)
    for _, window in ipairs(vim.fn.win_findbuf(buf)) do
      vim.api.nvim_win_set_cursor(window, { math.min(header + 1, #lines), 0 })
    end
    vim.keymap.set('n', '<CR>', function()
      local kernel = kernels[vim.fn.line('.') - header]
      if kernel then
        extract(server.for_path(path), path, kernel.id)
      end
    end, { buffer = buf, desc = 'Open this kernel as source' })
  end, show)
end

---@param path string?
---@param arch string?
function M.open(path, arch)
  local file = path or compiled.source_of(0) or vim.api.nvim_buf_get_name(0)
  if assembly.is_compiler_input(file) then
    assembly.show(file, arch)
  elseif compiled.is_compiler_input(file) then
    compiled.compile(file, arch, function()
      compiled.show_view(file, true)
    end)
  else
    local buf = vim.api.nvim_create_buf(false, true)
    vim.api.nvim_set_current_buf(buf)
    M.list_kernels(buf, file)
  end
end

--- A view is read-only, since every save of its source replaces it.
function M.copy()
  local path = compiled.current_source()
  compiled.ensure_compiled(path, function(client)
    extract(client, path, nil)
  end)
end

return M
