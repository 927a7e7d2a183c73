/** @import { Initial } from "../../drivers/javascript/mbtgen-driver.mjs" */

/**
 * The bank's customers, from the objects of the spec.
 * @param {Initial} initial
 * @returns {import("./bank.js").Customer[]}
 */
export function customersOf({ objects }) {
  const deposit = (/** @type {string} */ account) => {
    const { number, balance } = objects[account].attributes;
    return [number, BigInt(balance)];
  };
  return Object.values(objects)
    .filter((object) => object.class === "User")
    .map(({ attributes: { name, password, card, accounts } }) => {
      return { name, password, card, deposits: new Map(accounts.map(deposit)) };
    });
}
