// Loaded into the sweep's workers: each request tells the proxy which activity sent it.
import http from 'node:http';
import https from 'node:https';
import { asyncLocalStorage } from '@temporalio/activity';

for (const client of [http, https]) {
  const { request } = client;
  client.request = (...args) => {
    const outgoing = request(...args);
    const info = asyncLocalStorage.getStore()?.info;
    if (!info) return outgoing;
    const { activityType: type, workflowExecution, activityId, attempt } = info;
    const id = `${workflowExecution.runId}/${activityId}`;
    return outgoing.setHeader('x-activity', JSON.stringify({ type, id, attempt }));
  };
}
