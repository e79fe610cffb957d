-- :checkhealth warpsmith
local config = require('warpsmith.config')
local highlight = require('warpsmith.highlight')
local server = require('warpsmith.server')

local M = {}

local function check_server()
  local program, problem = config.server()
  if not program then
    return vim.health.error(assert(problem))
  end
  local result = vim.system({ program, '--version' }, { text = true }):wait()
  if result.code == 0 then
    vim.health.ok(('%s: %s'):format(program, vim.trim(result.stdout)))
  else
    vim.health.error(('%s does not run: %s'):format(program, result.stderr))
  end
  for _, client in ipairs(vim.lsp.get_clients({ name = 'warpsmith' })) do
    local trust = server.is_trusted(client) and 'trusted' or 'no Perl or compiler has been allowed'
    vim.health.info(('Running in %s (%s)'):format(client.root_dir, trust))
  end
end

local function check_highlighting()
  if highlight.has_parser('nvsass') then
    vim.health.ok('The tree-sitter parser is loaded')
  elseif highlight.failure then
    vim.health.error('Cannot compile the tree-sitter parser: ' .. highlight.failure)
  else
    vim.health.info('The tree-sitter parser is compiled when the first SASS file is opened')
  end
  if not vim.treesitter.language.add('perl') then
    vim.health.info('Install the tree-sitter parser for Perl to have it highlighted inside its blocks')
  end
end

function M.check()
  vim.health.start('Server')
  check_server()
  vim.health.start('Highlighting')
  check_highlighting()
  vim.health.start('Optional programs')
  local toolkit = (vim.env.CUDA_HOME or vim.env.CUDA_PATH or '/usr/local/cuda') .. '/bin/'
  for _, use in ipairs({ { 'perl', 'sources with Perl' }, { 'nvcc', '.cu files' }, { 'ptxas', '.ptx files' } }) do
    if vim.fn.executable(use[1]) == 1 then
      vim.health.ok(use[1] .. ' is on PATH')
    elseif use[1] ~= 'perl' and vim.fn.executable(toolkit .. use[1]) == 1 then
      vim.health.ok(('%s is in %s'):format(use[1], toolkit))
    else
      vim.health.info(('%s is not on PATH; only %s need it'):format(use[1], use[2]))
    end
  end
end

return M
