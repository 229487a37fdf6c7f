/**
 * Delta debugging: drops ever smaller chunks for as long as what is left still fails. Each try is a run on a new
 * cluster, so it gives the shortest failing list that it has seen after `mostTries`.
 */
export async function shrink<T>(items: readonly T[], fails: (items: T[]) => Promise<boolean>, mostTries: number) {
  let shortest = [...items];
  let tries = 0;
  for (let size = Math.ceil(shortest.length / 2); size > 0 && tries < mostTries;) {
    const before = shortest.length;
    for (let start = 0; start < shortest.length && tries < mostTries; tries++) {
      const candidate = shortest.toSpliced(start, size);
      if (await fails(candidate)) shortest = candidate;
      else start += size;
    }
    if (size > 1) size = Math.ceil(size / 2);
    else if (shortest.length === before) break;
  }
  return shortest;
}
